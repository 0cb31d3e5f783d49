// Causal attention over a cache in which each row of the batch has its own length.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Heads.h"

#include <cmath>

namespace doppio::frontend::onnx {

/// The queries, keys and values as heads. The first input may hold all three.
static std::array<Tensor, 3> readHeads(Node &node) {
  int64_t heads = node.getCount("num_heads"), shared = node.getCount("kv_num_heads");
  Tensor first = node.input(0, "queries");
  if (!node.optionalInput(1, "keys") && !node.optionalInput(2, "values")) {
    Tensor all = splitHeads(first, heads + 2 * shared);
    return {slice(all, 1, 0, heads), slice(all, 1, heads, shared),
            slice(all, 1, heads + shared, shared)};
  }
  auto read = [&](int index, llvm::StringRef role) {
    Tensor x = node.input(index, role);
    for (int64_t axis : {0, 1})
      x = expectSize(x, axis, first.size(axis), "the inputs differ in their batch size or length");
    return splitHeads(x, shared);
  };
  return {splitHeads(first, heads), read(1, "keys"), read(2, "values")};
}

/// `length` positions: in each row the first `kept` of `past`, then `fresh`, then zeros.
static Tensor extendCache(const Tensor &past, const Tensor &fresh, const Tensor &kept,
                          const Size &length) {
  Shape shape = fresh.shape();
  shape[2] = length;
  auto lengthened = [&](const Tensor &x) { return stridedPad(x, Shape(4, 0), Ints(4, 1), shape); };
  if (!past)
    return lengthened(fresh);
  Shape expected = fresh.shape();
  expected[2] = past.size(2);
  Tensor older =
      lengthened(expectShape(past, expected, "the past must have the shape " + toString(expected)));
  Tensor place = positions(older, 2) - kept;
  Tensor rows = (positions(fresh, 0) * shape[1] + positions(fresh, 1)) * fresh.size(2) + place;
  Tensor flat = reshape(fresh, {shape[0] * shape[1] * fresh.size(2), shape[3]});
  return select(place < 0, older,
                select(place < fresh.size(2), gather(flat, squeeze(rows, 3), 0), 0));
}

/// With a sink, each head has one more score, which weighs no value.
static Tensor weigh(Node &node, const Tensor &scores) {
  Tensor sink = node.optionalInput(11, "sinks");
  if (!node.getFlag("smooth_softmax") && !sink)
    return softmax(scores, 3);
  sink = sink ? alongAxis(convert(sink, scores.element()), scores, 1, "the sinks")
              : node.builder().scalar(0.0, scores.element());
  Tensor column = broadcastTo(sink, {scores.size(0), scores.size(1), scores.size(2), 1});
  return slice(softmax(concat({scores, column}, 3), 3), 3, 0, scores.size(3));
}

/// `own` is each query's position among the keys.
static Tensor maskedScores(Node &node, const Tensor &q, const Tensor &k, const Tensor &own,
                           const Tensor &lengths) {
  Tensor scores = attentionScores(node, q, k);
  if (double cap = node.getFloat("softcap", 0); cap > 0)
    scores = tanh(scores / cap) * cap;
  if (Tensor bias = node.optionalInput(10, "attention bias")) {
    Shape shape = bias.shape();
    shape[bias.axis(-1)] = k.size(2);
    bias = stridedPad(bias, Shape(bias.rank(), 0), Ints(bias.rank(), 1), shape);
    scores = scores + broadcastTo(convert(bias, scores.element()), scores.shape());
  }
  // The padding of a prompt takes the place of the row's last token, so that it sees some key.
  Tensor key = positions(scores, 3), last = minimum(own, lengths - 1);
  Tensor visible = node.getFlag("causal", true) ? key <= last : key < lengths;
  int64_t window = node.getInt("local_window_size", -1);
  if (window == 0)
    fail("the attribute 'local_window_size' is 0, which leaves no key to see");
  return select(window > 0 ? visible & (key > last - window) : visible, scores, -INFINITY);
}

static Results importGroupQueryAttention(Node &node) {
  for (llvm::StringRef name : {"k_quant_type", "v_quant_type"})
    node.getChoice(name, {"NONE"});
  for (llvm::StringRef name : {"qk_output", "sliding_window_cache", "kv_cache_bit_width"})
    node.refuseFlag(name);
  Builder &builder = node.builder();
  auto [q, k, v] = readHeads(node);
  Tensor pastKeys = node.optionalInput(3, "past keys");
  Tensor pastValues = pastKeys ? node.input(4, "past values") : Tensor();
  Tensor lengths = alongAxis(convert(node.input(5, "last positions"), Element::I64), q, 0,
                             "the last positions") +
                   1;
  Size count = q.size(2), total = node.countInput(6, "total length");
  Size held = pastKeys ? pastKeys.size(2) : 0, capacity = max(total, held);
  // A prompt starts every row, however long that is. Later tokens end their rows.
  Tensor kept = select(equal(builder.scalar(total), count), 0, lengths - count);
  builder.check((lengths >= min(count, 1)) & (lengths <= capacity) & (kept >= 0) & (kept <= held),
                "a row's last position does not fit the past and the total length");
  Tensor own = kept + positions(q, 2);

  Tensor cosines = node.optionalInput(7, "cosines"), sines = node.optionalInput(8, "sines");
  Tensor places = node.optionalInput(9, "positions");
  bool interleaved = node.getFlag("rotary_interleaved");
  if (node.getFlag("do_rotary")) {
    places = places ? places : squeeze(own, {1, 3});
    cosines = gather(cosines, checkIndices(places, cosines.size(0)), 0);
    sines = gather(sines, checkIndices(places, sines.size(0)), 0);
    q = rotatePairs(q, cosines, sines, interleaved);
    k = rotatePairs(k, cosines, sines, interleaved);
  }
  k = extendCache(pastKeys, k, kept, capacity);
  v = extendCache(pastValues, v, kept, capacity);
  return {mergeHeads(weighValues(weigh(node, maskedScores(node, q, k, own, lengths)), v)), k, v};
}

void addGroupQueryAttention(Operators &ops) {
  ops.add("com.microsoft.GroupQueryAttention", importGroupQueryAttention)
      .limits("No quantized or sliding cache, norms of queries and keys, `query_seqlens` or "
              "`qk_output`. Each call copies the cache.");
}

} // namespace doppio::frontend::onnx
