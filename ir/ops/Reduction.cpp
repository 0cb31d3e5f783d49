#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

static TensorSpec combinedType(Combine combine, Value input) {
  if (combine == Combine::Replace)
    fail("only a scatter can replace");
  if (combine == Combine::Sum || combine == Combine::Product)
    requireDomain(input, Domain::Number);
  return specOf(input);
}

static void requireIncreasingAxes(ArrayRef<int64_t> axes, int64_t rank) {
  for (auto [position, axis] : llvm::enumerate(axes)) {
    requireAxis(axis, rank);
    if (position && axis <= axes[position - 1])
      fail("the axes {0} must be distinct and increasing", toString(toShape(axes)));
  }
}

TensorSpec ReduceOp::inferType() {
  TensorSpec result = combinedType(getCombine(), getInput());
  requireIncreasingAxes(getAxes(), result.rank());
  for (int64_t axis : getAxes())
    result.shape[axis] = 1;
  return result;
}

OpFoldResult ReduceOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? getInput() : Value();
}

TensorSpec CumulateOp::inferType() {
  requireAxis(getAxis(), rankOf(getInput()));
  return combinedType(getCombine(), getInput());
}

Size windowCount(const Size &size, int64_t window, int64_t stride, int64_t dilation) {
  if (window < 1 || stride < 1 || dilation < 1)
    fail("a window's size, stride and dilation must be positive, but are {0}, {1} and {2}", window,
         stride, dilation);
  Size span = Size(window - 1) * dilation + 1;
  Size count = floorDiv(size - span, stride) + 1;
  if (boundsOf(count).high < 0)
    fail("a window that spans {0} does not fit in a padded size of {1}", span, size);
  return count;
}

TensorSpec PoolOp::inferType() {
  TensorSpec result = combinedType(getCombine(), getInput());
  if (!llvm::all_equal(
          {result.shape.size(), getWindow().size(), getStrides().size(), getDilations().size()}))
    fail("the window, the strides and the dilations must have the input's rank, {0}",
         result.rank());
  for (auto [size, window, stride, dilation] :
       llvm::zip(result.shape, getWindow(), getStrides(), getDilations()))
    size = windowCount(size, window, stride, dilation);
  return result;
}

TensorSpec SoftmaxOp::inferType() {
  requireAxis(getAxis(), rankOf(getInput()));
  return uniformType(*this, Domain::Float);
}

TensorSpec NormalizeOp::inferType() {
  requireIncreasingAxes(getAxes(), rankOf(getInput()));
  return uniformType(*this, Domain::Float);
}

} // namespace doppio::net
