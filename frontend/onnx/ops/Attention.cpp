// Attention, and the rotary embedding of its positions. Heads are `[batch, heads, length, size]`.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Heads.h"

#include <cmath>

namespace doppio::frontend::onnx {

/// Splits `[batch, length, heads * size]`, by the attribute `count`.
static Tensor asHeads(Node &node, const Tensor &x, llvm::StringRef count) {
  if (x.rank() == 4) {
    node.ignore(count);
    return x;
  }
  return splitHeads(x, node.getCount(count));
}

static Tensor mergeHeadsLike(const Tensor &heads, const Tensor &input) {
  return input.rank() == 4 ? heads : mergeHeads(heads);
}

/// Which keys each query may see by its position; no tensor if it sees all.
static Tensor visibleKeys(Node &node, const Tensor &scores, const Tensor &past) {
  Tensor key = positions(scores, 3), query = positions(scores, 2), visible;
  auto restrict = [&](const Tensor &condition) {
    visible = visible ? visible & condition : condition;
  };
  Tensor lengths = node.optionalInput(6, "lengths");
  if (lengths) {
    lengths = alongAxis(lengths, scores, 0, "the lengths");
    node.builder().check((lengths >= 0) & (lengths <= scores.size(3)), "a length is out of range");
    restrict(key < lengths);
  }
  // With a cache, the queries are the last positions of the sequence.
  if (past)
    query = query + past.size(2);
  else if (lengths)
    query = query + lengths - scores.size(2);
  if (node.getFlag("is_causal"))
    restrict(key <= query);
  if (int64_t left = node.getInt("left_window_size", -1); left >= 0)
    restrict(query - key <= left);
  if (int64_t right = node.getInt("right_window_size", -1); right >= 0)
    restrict(key - query <= right);
  return visible;
}

/// What is added to the scores, with -infinity for a hidden key; no tensor if nothing is.
static Tensor attentionBias(Node &node, const Tensor &scores, const Tensor &past) {
  Tensor zero = node.builder().scalar(0.0, scores.element());
  Tensor bias = node.optionalInput(3, "mask");
  if (bias) {
    bias = bias.element() == Element::Bool ? select(bias, zero, -INFINITY)
                                           : convert(bias, scores.element());
  }
  // A mask that is shorter than the keys hides the rest of them. Before version 24 it broadcasts.
  if (bias && (node.opset() >= 24 || bias.size(-1) != 1)) {
    Shape before(bias.rank(), 0), after = before;
    after[bias.axis(-1)] = scores.size(3) - bias.size(-1);
    node.builder().require(Predicate::Ge, after.back(), 0, "the mask is longer than the keys");
    bias = pad(bias, before, after, -INFINITY);
  }
  Tensor visible = visibleKeys(node, scores, past);
  return visible ? select(visible, bias ? bias : zero, -INFINITY) : bias;
}

static Results importAttention(Node &node) {
  Tensor input = node.input(0, "queries"), q = asHeads(node, input, "q_num_heads");
  Tensor k = asHeads(node, node.input(1, "keys"), "kv_num_heads");
  Tensor v = asHeads(node, node.input(2, "values"), "kv_num_heads");
  Tensor pastKeys = node.optionalInput(4, "past keys");
  if (pastKeys || node.optionalInput(5, "past values")) {
    k = concat({node.input(4, "past keys"), k}, 2);
    v = concat({node.input(5, "past values"), v}, 2);
  }

  Tensor scores = attentionScores(node, q, k, /*zeroIsNone=*/false);
  double cap = node.getFloat("softcap", 0);
  Tensor capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  Tensor bias = attentionBias(node, scores, pastKeys);
  auto withBias = [&](const Tensor &term) { return capped + broadcastTo(term, scores.shape()); };

  bool wide = node.getElement("softmax_precision", Element::F32) == Element::F64;
  auto weigh = [&](const Tensor &x) {
    return convert(softmax(wide ? convert(x, Element::F64) : x, 3), x.element());
  };
  Tensor weights;
  if (bias) {
    // A query that sees no key gives zeros. Softmax gets finite scores even then, and so no NaN.
    Tensor blind = equal(reduce(Combine::Max, stopGradient(bias), -1), -INFINITY);
    weights = select(blind, 0, weigh(withBias(select(blind, 0, bias))));
  } else {
    weights = weigh(capped);
  }
  Tensor y = matmul(weights, repeatHeads(convert(v, weights.element()), q.size(1)));

  Tensor stages[] = {scores, capped, bias ? withBias(bias) : capped, weights};
  int64_t stage = node.getInt("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages))
    fail("the attribute 'qk_matmul_output_mode' is {0}, which is not supported", stage);
  return {mergeHeadsLike(convert(y, q.element()), input), k, v,
          convert(stages[stage], q.element())};
}

static Tensor importRotaryEmbedding(Node &node) {
  Tensor input = node.input(0), x = asHeads(node, input, "num_heads");
  Tensor ids = node.optionalInput(3, "positions");
  int64_t given = node.getInt("rotary_embedding_dim", 0);
  Size rotated = given != 0 ? given : x.size(3), half = floorDiv(rotated, 2);
  node.builder().require(Predicate::Eq, 2 * half, rotated, "the size to rotate must be even");
  auto table = [&](int index, llvm::StringRef role) {
    Tensor values = node.input(index, role);
    if (ids)
      values = gather(values, checkIndices(ids, values.size(0)), 0);
    return expectSize(values, -1, half,
                      "the " + role + " must be half as many as the size to rotate");
  };
  Tensor cosines = table(1, "cosines"), sines = table(2, "sines");
  return mergeHeadsLike(rotatePairs(x, cosines, sines, node.getFlag("interleaved")), input);
}

void addAttention(Operators &ops) {
  ops.add("Attention", importAttention);
  ops.add("RotaryEmbedding", importRotaryEmbedding);
}

} // namespace doppio::frontend::onnx
