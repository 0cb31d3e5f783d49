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

/// How many windows fit along each axis of `shape`, times their size if `unfolded`.
template <typename Op>
static Shape windowedShape(Op op, Shape shape, bool unfolded) {
  if (!llvm::all_equal(
          {shape.size(), op.getWindow().size(), op.getStrides().size(), op.getDilations().size()}))
    fail("the window, the strides and the dilations must have the input's rank, {0}", shape.size());
  for (auto [size, window, stride, dilation] :
       llvm::zip(shape, op.getWindow(), op.getStrides(), op.getDilations()))
    size = windowCount(size, window, stride, dilation) * (unfolded ? window : 1);
  return shape;
}

TensorSpec PoolOp::inferType() {
  TensorSpec input = combinedType(getCombine(), getInput());
  return {input.element, windowedShape(*this, input.shape, /*unfolded=*/false)};
}

TensorSpec UnfoldOp::inferType() {
  return {elementOf(getInput()), windowedShape(*this, shapeOf(getInput()), /*unfolded=*/true)};
}

TensorSpec FoldOp::inferType() {
  TensorSpec input = combinedType(Combine::Sum, getInput());
  if (windowedShape(*this, shapeOf(getResult()), /*unfolded=*/true) != input.shape)
    fail("{0} does not hold the windows of {1}", input, specOf(getResult()));
  return {input.element, shapeOf(getResult())};
}

TensorSpec ArgsortOp::inferType() {
  TensorSpec input = specOf(getInput());
  if (input.shape.empty() || bytesOf(input.element) != 8)
    fail("{0} must have an axis, and elements of 64 bits", input);
  return {Element::I64, input.shape};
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
