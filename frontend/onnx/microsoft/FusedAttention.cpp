// Attention as the optimizers of BERT-like and GPT-like models write it.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Heads.h"
#include "frontend/onnx/ops/Quantization.h"

#include <cmath>

namespace doppio::frontend::onnx {

namespace {

struct Attention {
  /// As heads.
  Tensor q, k, v;
  /// These may be absent.
  Tensor mask, bias;
  /// How many of the keys come before the first query.
  Size past = 0;

  void prepend(const Tensor &pastKeys, const Tensor &pastValues) {
    k = concat({pastKeys, k}, 2);
    v = concat({pastValues, v}, 2);
    past = pastKeys.size(2);
  }
};

} // namespace

/// A vector has each row's end, and then perhaps each row's start. Other masks have a flag for each
/// key, or for each query and key.
static Tensor keptKeys(const Tensor &mask, const Tensor &scores) {
  if (mask.rank() == 2)
    return unsqueeze(mask > 0, {1, 2});
  if (mask.rank() == 3)
    return unsqueeze(mask > 0, 1);
  if (mask.rank() != 1)
    fail("a mask of rank {0} is not supported", mask.rank());
  Size batch = scores.size(0), given = mask.size(0);
  mask.builder().require(Predicate::Eq, min(abs(given - batch), abs(given - 2 * batch)), 0,
                         "a mask of rank 1 must have one or two entries for each row of the batch");
  Tensor bounds = stridedPad(convert(mask, Element::I64), Size(0), 1, 2 * batch);
  Tensor key = positions(scores, 3);
  auto perRow = [&](const Size &first) {
    return unsqueeze(slice(bounds, 0, first, batch), {1, 2, 3});
  };
  return given == batch ? key < perRow(0) : (key < perRow(0)) & (key >= perRow(batch));
}

static Tensor attend(Node &node, const Attention &a) {
  Tensor scores = attentionScores(node, a.q, a.k);
  Tensor bias = a.bias ? convert(a.bias, scores.element()) : Tensor();
  Tensor zero = node.builder().scalar(0.0, scores.element());
  double filter = node.getFloat("mask_filter_value", -10000);
  if (a.mask) {
    Tensor penalty = select(keptKeys(a.mask, scores), zero, filter);
    bias = bias ? bias + penalty : penalty;
  }
  if (node.getFlag("unidirectional")) {
    // A single query sees all keys, even those of another sequence.
    Size later = scores.size(3) - a.past - scores.size(2);
    Size offset = a.past + max(later, 0) * isEqual(scores.size(2), 1);
    bias = select(positions(scores, 3) <= positions(scores, 2) + offset, bias ? bias : zero,
                  -INFINITY);
  }
  if (bias)
    scores = scores + broadcastTo(bias, scores.shape());
  return mergeHeads(weighValues(softmax(scores, 3), a.v));
}

/// `project` gives some columns of the input's projection, by their start and their number. The
/// past and the present are the keys and the values, stacked.
static Results selfAttention(Node &node, llvm::ArrayRef<Size> widths,
                             llvm::function_ref<Tensor(const Size &, const Size &)> project,
                             const Tensor &mask, const Tensor &bias, const Tensor &past) {
  node.refuseFlag("do_rotary");
  node.refuseFlag("past_present_share_buffer");
  node.ignore("rotary_embedding_dim");
  int64_t heads = node.getCount("num_heads");
  Attention a{splitHeads(project(0, widths[0]), heads),
              splitHeads(project(widths[0], widths[1]), heads),
              splitHeads(project(widths[0] + widths[1], widths[2]), heads), mask, bias};
  if (past) {
    Tensor both = expectSize(past, 0, 2, "the past must hold the keys and the values");
    a.prepend(squeeze(slice(both, 0, 0, 1), 0), squeeze(slice(both, 0, 1, 1), 0));
  }
  return {attend(node, a),
          node.wants(1) ? concat({unsqueeze(a.k, 0), unsqueeze(a.v, 0)}, 0) : Tensor()};
}

/// Of the queries, the keys and the values, which lie side by side in `weights`.
static Shape readWidths(Node &node, const Tensor &weights) {
  Shape widths = toShape(node.getInts("qkv_hidden_sizes", Ints()));
  if (widths.empty())
    widths.assign(3, floorDiv(weights.size(-1), 3));
  if (widths.size() != 3 || weights.rank() != 2)
    fail("the weights must be a matrix of three parts");
  node.builder().require(Predicate::Eq, widths[0] + widths[1] + widths[2], weights.size(1),
                         "the widths of the queries, keys and values do not fit the weights");
  return widths;
}

static Results importAttention(Node &node) {
  Tensor x = node.input(0), weights = node.input(1, "weights"),
         bias = node.optionalInput(2, "bias");
  auto project = [&](const Size &start, const Size &count) {
    Tensor y = matmul(x, slice(weights, 1, start, count));
    return bias ? y + slice(alongAxis(bias, weights, 1, "the bias"), 0, start, count) : y;
  };
  return selfAttention(node, readWidths(node, weights), project, node.optionalInput(3, "mask"),
                       node.optionalInput(5, "attention bias"), node.optionalInput(4, "past"));
}

static Results importQAttention(Node &node) {
  Tensor weights = node.input(1, "weights"), bias = node.input(2, "bias");
  Quantized product =
      multiply({node.input(0), node.input(3, "scale"), node.optionalInput(6, "zero point")},
               {weights, node.input(4, "scale"), node.optionalInput(7, "zero point")});
  Tensor all = convert(product.dequantized(), bias.element()) + bias;
  auto project = [&](const Size &start, const Size &count) { return slice(all, -1, start, count); };
  return selfAttention(node, readWidths(node, weights), project, node.optionalInput(5, "mask"), {},
                       node.optionalInput(8, "past"));
}

/// Takes the queries, keys and values from any of their forms, and adds their bias.
static Attention readHeads(Node &node) {
  int64_t heads = node.getCount("num_heads");
  Tensor q = node.input(0, "queries"), k = node.optionalInput(1, "keys");
  Tensor v = node.optionalInput(2, "values"), bias = node.optionalInput(3, "bias");
  auto unpack = [&](const Tensor &packed, int64_t part) {
    return mergeHeads(moveAxis(squeeze(slice(packed, 3, part, 1), 3), 2, 1));
  };
  if (q.rank() == 5 && !k && !v) {
    k = unpack(q, 1);
    v = unpack(q, 2);
    q = unpack(q, 0);
  } else if (k && k.rank() == 5 && !v) {
    v = unpack(k, 1);
    k = unpack(k, 0);
  }
  // Keys and values that are heads already come from a cache, and have had their bias.
  Size start = 0;
  auto asHeads = [&](const Tensor &x, bool mayBeCached) {
    if (mayBeCached && x.rank() == 4)
      return x;
    Size first = std::exchange(start, start + x.size(-1));
    return splitHeads(bias ? x + slice(bias, 0, first, x.size(-1)) : x, heads);
  };
  if (k.rank() != v.rank())
    fail("the keys and the values differ in rank");
  return {asHeads(q, false), asHeads(k, true), asHeads(v, true)};
}

static Results importMultiHeadAttention(Node &node) {
  Attention a = readHeads(node);
  a.mask = node.optionalInput(4, "mask");
  a.bias = node.optionalInput(5, "attention bias");
  if (node.optionalInput(6, "past keys") || node.optionalInput(7, "past values"))
    a.prepend(node.input(6, "past keys"), node.input(7, "past values"));
  return {attend(node, a), a.k, a.v};
}

static Tensor importRotaryEmbedding(Node &node) {
  node.refuseFlag("is_packed_batching");
  if (node.getFloat("scale", 1) != 1)
    fail("the attribute 'scale' is not 1, which is not supported");
  Tensor input = node.input(0), places = node.input(1, "positions");
  Tensor cosines = node.input(2, "cosines"), sines = node.input(3, "sines");
  int64_t given = node.getInt("rotary_embedding_dim", 0);
  Size pairs = given != 0 ? floorDiv(Size(given), 2) : cosines.size(-1);
  bool hasCount = node.getInt("num_heads", 0) != 0;
  Tensor x = input.rank() == 4
                 ? input
                 : splitHeads(input, hasCount ? Size(node.getCount("num_heads"))
                                              : floorDiv(input.size(-1), max(2 * pairs, 1)));
  if (places.rank() < 2)
    places = convert(node.optionalScalar(1, "first position"), Element::I64) +
             node.builder().iota(x.size(2));
  auto atPlaces = [&](const Tensor &table) {
    Tensor fitted = expectSize(table, 1, pairs, "there must be an angle for each pair to rotate");
    return gather(fitted, checkIndices(places, table.size(0)), 0);
  };
  Tensor y = rotatePairs(x, atPlaces(cosines), atPlaces(sines), node.getFlag("interleaved"));
  return input.rank() == 4 ? y : mergeHeads(y);
}

void addFusedAttention(Operators &ops) {
  constexpr const char *kMasks = "No masks of rank 4, nor of 3 × batch + 2 entries.";
  constexpr const char *kFlags = "No `do_rotary` or `past_present_share_buffer`.";
  ops.add("com.microsoft.Attention", importAttention).limits(kMasks).limits(kFlags);
  ops.add("com.microsoft.QAttention", importQAttention).limits(kMasks).limits(kFlags);
  ops.add("com.microsoft.MultiHeadAttention", importMultiHeadAttention)
      .limits(kMasks)
      .limits("No shared buffer for the past, and no output `qk`.");
  ops.add("com.microsoft.RotaryEmbedding", importRotaryEmbedding)
      .limits("No `scale` or `is_packed_batching`.");
}

} // namespace doppio::frontend::onnx
