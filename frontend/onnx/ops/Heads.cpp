#include "frontend/onnx/ops/Heads.h"

#include "frontend/layers/Layers.h"

namespace doppio::frontend::onnx {

Tensor splitHeads(const Tensor &x, const Size &heads) {
  if (x.rank() != 3)
    fail("{0} must have 3 axes to be split into heads", x.spec());
  x.builder().require(
      Predicate::Eq, mod(x.size(2), heads), 0,
      llvm::formatv("a width of {0} does not split into {1} heads", x.size(2), heads));
  return moveAxis(reshape(x, {x.size(0), x.size(1), heads, floorDiv(x.size(2), heads)}), 2, 1);
}

Tensor mergeHeads(const Tensor &heads) {
  return reshape(moveAxis(heads, 1, 2),
                 {heads.size(0), heads.size(2), heads.size(1) * heads.size(3)});
}

Tensor repeatHeads(const Tensor &x, const Size &count) {
  if (x.size(1) == count)
    return x;
  Size own = x.size(1), factor = floorDiv(count, max(own, 1));
  x.builder().require(Predicate::Eq, own * factor, count,
                      llvm::formatv("{0} heads cannot be shared among {1}", own, count));
  Tensor repeated = broadcastTo(unsqueeze(x, 2), {x.size(0), own, factor, x.size(2), x.size(3)});
  return reshape(repeated, {x.size(0), count, x.size(2), x.size(3)});
}

Tensor attentionScores(Node &node, const Tensor &q, const Tensor &k, bool zeroIsNone) {
  if (q.rank() != 4 || k.rank() != 4 || !isFloat(q.element()))
    fail("the queries and keys must be floats, and have 4 axes once their heads are apart");
  Tensor keys = expectSize(k, 0, q.size(0), "the queries and keys differ in their batch size");
  Tensor scores = matmul(widenHalf(q), transposeMatrix(repeatHeads(widenHalf(keys), q.size(1))));
  double scale = node.getFloat("scale", 0);
  return scale != 0 || (node.has("scale") && !zeroIsNone)
             ? scores * scale
             : scores * (1 / sqrt(q.builder().scalar(q.size(3), scores.element())));
}

Tensor weighValues(const Tensor &weights, const Tensor &v) {
  if (v.rank() != 4)
    fail("the values must have 4 axes once their heads are apart");
  Tensor values = expectSize(convert(v, weights.element()), 0, weights.size(0),
                             "the queries and values differ in their batch size");
  return convert(matmul(weights, repeatHeads(values, weights.size(1))), v.element());
}

Tensor rotatePairs(const Tensor &x, const Tensor &cosines, const Tensor &sines, bool interleaved) {
  Size pairs = cosines.size(-1), rotated = 2 * pairs;
  x.builder().require(Predicate::Ge, x.size(3), rotated, "a head is too narrow for its rotation");
  auto perHead = [&](const Tensor &table) {
    return unsqueeze(broadcastTo(convert(table, x.element()), {x.size(0), x.size(2), pairs}), 1);
  };
  Tensor cosine = perHead(cosines), sine = perHead(sines);
  int64_t step = interleaved ? 2 : 1, pairAxis = interleaved ? 4 : 3;
  Tensor a = slice(x, 3, 0, pairs, step), b = slice(x, 3, interleaved ? 1 : pairs, pairs, step);
  Tensor both = concat(
      {unsqueeze(a * cosine - b * sine, pairAxis), unsqueeze(a * sine + b * cosine, pairAxis)},
      pairAxis);
  Tensor turned = reshape(both, {x.size(0), x.size(1), x.size(2), rotated});
  return concat({turned, slice(x, 3, rotated, x.size(3) - rotated)}, 3);
}

} // namespace doppio::frontend::onnx
