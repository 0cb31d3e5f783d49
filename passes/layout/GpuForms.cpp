#include "passes/layout/GpuForms.h"

#include "ir/Array.h"
#include "ir/Gpu.h"
#include "passes/LongAxes.h"
#include "passes/layout/Taps.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// A row for each position of the convolution's result, and a column for each tap and channel.
template <typename Op>
static Tensor patchesOf(Op op, Builder &builder, ArrayRef<Size> filter, ArrayRef<Size> output) {
  Tensor split = unfoldTaps(op, builder, filter, output);
  Ints pixels{0}, taps;
  for (int64_t axis = 1; axis < split.rank() - 1; axis += 2) {
    pixels.push_back(axis);
    taps.push_back(axis + 1);
  }
  pixels.append(taps);
  pixels.push_back(split.rank() - 1);
  return reshape(transpose(split, pixels),
                 {product(output.drop_back()), product(filter.drop_back())});
}

/// A filter's gradient is a small result of a very long sum, which cuBLAS shares out.
static Tensor filterGradientByPatches(ConvFilterOp op, Builder &builder) {
  if (op.getGroups() != 1 || !isFloat(elementOf(op)))
    return {};
  Tensor output = builder.wrap(op.getOutput());
  return matmul(transposeMatrix(patchesOf(op, builder, shapeOf(op), output.shape())),
                asMatrix(output));
}

/// Only cuBLAS uses the tensor cores.
static Tensor convolveByPatches(ConvOp op, Builder &builder) {
  Element element = elementOf(op);
  bool suitsTensorCores = element == Element::F32 ? Gpu::of(op)->precision != Precision::F32
                                                  : isFloat(element) && bytesOf(element) == 2;
  if (op.getGroups() != 1 || !suitsTensorCores)
    return {};
  Tensor filter = builder.wrap(op.getFilter());
  return matmul(patchesOf(op, builder, filter.shape(), shapeOf(op)), asMatrix(filter));
}

/// Of several updates of one element the last counts. With the others dropped, all can run at once.
static Tensor replaceInParallel(ScatterOp op, Builder &builder) {
  constexpr int64_t kFewIndices = 32;
  Tensor indices = builder.wrap(op.getIndices()), x = builder.wrap(op.getInput());
  if (op.getCombine() != Combine::Replace || op->hasAttr(kDistinctAttribute) ||
      boundsOf(indices.numElements()).high <= kFewIndices)
    return {};
  Tensor numbers = reshape(builder.iota(indices.numElements()), indices.shape());
  // The place to spare keeps the gather's axis from being empty.
  Tensor none = builder.full(x.size(op.getAxis()) + 1, -1, Element::I64);
  Tensor last = gather(scatter(Combine::Max, none, indices, numbers, 0), indices, 0);
  NamedAttrList attributes(op->getAttrDictionary());
  attributes.set(kDistinctAttribute, builder.opBuilder().getUnitAttr());
  return builder.create(
      "scatter", {x, select(equal(last, numbers), indices, -1), builder.wrap(op.getUpdates())},
      attributes);
}

/// One block makes each result, so a long reduction with few results would leave most idle.
static Tensor reduceInTwoSteps(ReduceOp op, Builder &builder) {
  constexpr int64_t kLongAxis = 1 << 14, kFewResults = 4096, kParts = 128;
  Tensor x = builder.wrap(op.getInput());
  Ints axes = longAxesOf(x.shape(), op.getAxes());
  if (axes.empty() || axes.back() - axes.front() + 1 != std::ssize(axes) ||
      bytesOf(x.element()) < 4 || boundsOf(product(shapeOf(op))).high > kFewResults)
    return {};
  ArrayRef<Size> shape = x.spec().shape;
  Size terms = product(permute(x.shape(), axes)),
       after = product(shape.drop_front(axes.back() + 1));
  if (terms.estimate() < (after == 1 && terms.isStatic() ? 4 * kLongAxis : kLongAxis))
    return {};
  Size before = product(shape.take_front(axes.front())), each = ceilDiv(terms, kParts);
  Tensor padded = stridedPad(reshape(x, {before, terms, after}), {0, 0, 0}, {1, 1, 1},
                             {before, kParts * each, after},
                             builder.constant(identityOf(op.getCombine(), x.element())));
  return reduce(op.getCombine(),
                reduce(op.getCombine(), reshape(padded, {before, kParts, each, after}), 2), 1);
}

void addGpuRules(Rules &rules) {
  rules.add(filterGradientByPatches);
  rules.add(convolveByPatches);
  rules.add(replaceInParallel);
  rules.add(reduceInTwoSteps);
}

} // namespace doppio
