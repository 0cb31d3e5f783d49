#include "ir/IndexMap.h"

#include "ir/Error.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

Shape IndexVariables::make(ArrayRef<Size> shape) {
  Shape index;
  for (const Size &extent : shape)
    index.push_back(make(extent));
  return index;
}

bool isDepthwise(ConvOp op) {
  Shape filter = shapeOf(op.getFilter());
  return op.getGroups() > 1 && filter.back() == op.getGroups() && filter[filter.size() - 2] == 1;
}

/// The axes of the first operand along which inner positions stand in for the result's index.
static Ints replacedAxes(Operation *op) {
  return TypeSwitch<Operation *, Ints>(op)
      .Case<ReduceOp, NormalizeOp>([](auto op) { return Ints(op.getAxes()); })
      .Case<SoftmaxOp, GatherOp>([](auto op) { return Ints{op.getAxis()}; })
      .Default([](Operation *) { return Ints(); });
}

Shape innerExtents(Operation *op) {
  if (auto pool = dyn_cast<PoolOp>(op))
    return toShape(pool.getWindow());
  if (auto conv = dyn_cast<ConvOp>(op))
    return Shape(ArrayRef(shapeOf(conv.getFilter())).drop_back(2));
  if (auto fold = dyn_cast<FoldOp>(op)) {
    Shape candidates;
    for (auto [window, stride, dilation] :
         llvm::zip(fold.getWindow(), fold.getStrides(), fold.getDilations()))
      candidates.push_back(dilation == 1 ? ceilDiv(window, stride) : window);
    return candidates;
  }
  Ints axes = replacedAxes(op);
  return axes.empty() ? Shape() : permute(shapeOf(op->getOperand(0)), axes);
}

Shape reshapeIndex(ArrayRef<Size> index, ArrayRef<Size> from, ArrayRef<Size> to) {
  // Runs of axes with equal products map on their own, which keeps divisions out of the others.
  Shape result;
  while (!from.empty() && !to.empty()) {
    size_t takeFrom = from.size(), takeTo = to.size();
    for (size_t a = 1; a <= from.size() && takeFrom == from.size() && takeTo == to.size(); ++a)
      for (size_t b = 1; b <= to.size(); ++b)
        if (product(from.take_front(a)) == product(to.take_front(b)) ||
            (a < from.size() && b < to.size() && product(from.drop_front(a)) != 1 &&
             product(from.drop_front(a)) == product(to.drop_front(b)))) {
          std::tie(takeFrom, takeTo) = {a, b};
          break;
        }
    result.append(delinearize(linearize(index.take_front(takeFrom), from.take_front(takeFrom)),
                              to.take_front(takeTo)));
    index = index.drop_front(takeFrom);
    from = from.drop_front(takeFrom);
    to = to.drop_front(takeTo);
  }
  result.append(to.size(), 0);
  return result;
}

static Shape broadcastIndex(ArrayRef<Size> index, ArrayRef<Size> from, ArrayRef<Size> to) {
  Shape result(index.take_back(from.size()));
  for (auto [position, size, target] : llvm::zip(result, from, to.take_back(from.size())))
    if (size != target)
      position *= size == 1 ? 0 : isAtLeast(size, 2);
  return result;
}

static Shape gatherIndex(GatherOp op, bool forIndices, ArrayRef<Size> index, ArrayRef<Size> inner) {
  int64_t axis = op.getAxis(), count = rankOf(op.getIndices());
  if (forIndices)
    return Shape(index.slice(axis, count));
  Shape result(index.take_front(axis));
  result.push_back(inner.front());
  llvm::append_range(result, index.drop_front(axis + count));
  return result;
}

static Shape depthwiseIndex(ConvOp op, bool forFilter, ArrayRef<Size> index, ArrayRef<Size> taps) {
  Shape result(forFilter ? taps : index);
  if (forFilter)
    result.append({0, index.back()});
  else
    for (auto [axis, tap] : llvm::enumerate(taps))
      result[axis + 1] = index[axis + 1] * op.getStrides()[axis] + tap * op.getDilations()[axis];
  return result;
}

FoldSource foldSource(FoldOp op, size_t axis, const Size &position, const Size &candidate) {
  int64_t stride = op.getStrides()[axis], dilation = op.getDilations()[axis];
  if (dilation == 1)
    return {floorDiv(position, stride) - candidate, mod(position, stride) + candidate * stride, 0};
  Size start = position - candidate * dilation;
  return {floorDiv(start, stride), candidate, mod(start, stride)};
}

static Shape mapIndex(OpOperand &operand, ArrayRef<Size> index, ArrayRef<Size> inner) {
  Operation *owner = operand.getOwner();
  unsigned number = operand.getOperandNumber();
  Shape result(index);
  if (isElementwise(owner))
    return result;
  return TypeSwitch<Operation *, Shape>(owner)
      .Case([&](ReshapeOp op) { return reshapeIndex(index, shapeOf(op), shapeOf(op.getInput())); })
      .Case([&](TransposeOp op) { return permute(result, invertPermutation(op.getPermutation())); })
      .Case([&](BroadcastOp op) {
        return broadcastIndex(index, shapeOf(op.getInput()), shapeOf(op));
      })
      .Case([&](GatherOp op) { return gatherIndex(op, number == 1, index, inner); })
      .Case([&](ConvOp op) { return depthwiseIndex(op, number == 1, index, inner); })
      .Case([&](SliceOp op) {
        for (auto [i, start, step] : llvm::zip(result, op.getStarts().getSizes(), op.getSteps()))
          i = start + i * step;
        return result;
      })
      .Case([&](PadOp op) {
        for (auto [i, start, step] : llvm::zip(result, op.getStarts().getSizes(), op.getSteps()))
          i = floorDiv(i - start, step);
        return number == 0 ? result : Shape();
      })
      .Case([&](ConcatOp op) {
        for (Value earlier : op.getInputs().take_front(number))
          result[op.getAxis()] += -shapeOf(earlier)[op.getAxis()];
        return result;
      })
      .Case([&](PoolOp op) {
        for (auto [i, tap, stride, dilation] :
             llvm::zip(result, inner, op.getStrides(), op.getDilations()))
          i = i * stride + tap * dilation;
        return result;
      })
      .Case([&](UnfoldOp op) {
        for (auto [i, window, stride, dilation] :
             llvm::zip(result, op.getWindow(), op.getStrides(), op.getDilations()))
          i = floorDiv(i, window) * stride + mod(i, window) * dilation;
        return result;
      })
      .Case([&](FoldOp op) {
        for (auto [axis, i] : llvm::enumerate(result)) {
          FoldSource source = foldSource(op, axis, i, inner[axis]);
          i = source.window * op.getWindow()[axis] + source.tap;
        }
        return result;
      })
      .Case<ReduceOp, SoftmaxOp, NormalizeOp>([&](Operation *op) {
        for (auto [axis, position] : llvm::zip(replacedAxes(op), inner))
          result[axis] = position;
        return result;
      })
      .Default([](Operation *op) -> Shape {
        fail("internal error: {0} has no index map", op->getName());
      });
}

Shape operandIndex(OpOperand &operand, ArrayRef<Size> index, ArrayRef<Size> inner) {
  Shape result = mapIndex(operand, index, inner);
  // Whoever reads the operand has made sure that the index is in bounds.
  if (!isa<PadOp, ConcatOp, FoldOp>(operand.getOwner()))
    for (auto [position, size] : llvm::zip(result, shapeOf(operand.get())))
      if (size == 1)
        position = 0;
  return result;
}

} // namespace doppio
