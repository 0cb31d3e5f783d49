#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

bool isPackedProduct(Operation *op) {
  return isa<PackedMatMulOp, PackedConvOp, PackedConvFilterOp>(op);
}

static void requireFactors(Operation *op) {
  requireSameElement(op->getOperand(0), op->getOperand(1));
  requireDomain(op->getOperand(0), Domain::Number);
}

static TensorSpec matMulType(TensorSpec lhs, ArrayRef<Size> rhs) {
  if (lhs.rank() < 2 || (rhs.size() != 2 && rhs.size() != lhs.shape.size()))
    fail("{0} cannot be multiplied by {1}: the ranks do not fit", lhs, toString(rhs));
  if (lhs.shape.back() != rhs[rhs.size() - 2])
    fail("{0} has {1} columns, but {2} has {3} rows", lhs, lhs.shape.back(), toString(rhs),
         rhs[rhs.size() - 2]);
  if (rhs.size() > 2 && ArrayRef(lhs.shape).drop_back(2) != rhs.drop_back(2))
    fail("{0} and {1} differ in their batch sizes", lhs, toString(rhs));
  lhs.shape.back() = rhs.back();
  return lhs;
}

TensorSpec MatMulOp::inferType() {
  requireFactors(*this);
  return matMulType(specOf(getLhs()), shapeOf(getRhs()));
}

static void requirePanels(const Size &columns, const Size &panels, const Size &width) {
  if (!width.isStatic() || width.value() < 1 || panels != ceilDiv(columns, width))
    fail("{0} panels of width {1} do not hold {2} columns", panels, width, columns);
}

TensorSpec PackedMatMulOp::inferType() {
  requireFactors(*this);
  Shape rhs = shapeOf(getPanels()), result = shapeOf(getResult());
  if (rhs.size() < 3 || result.empty())
    fail("the panels must have at least rank 3, and the result rank 2");
  requirePanels(result.back(), rhs[rhs.size() - 3], rhs.back());
  rhs.erase(rhs.end() - 3);
  rhs.back() = result.back();
  return matMulType(specOf(getLhs()), rhs);
}

/// Checks all that does not depend on the direction, and returns the filter's static shape.
static Ints checkFilter(const TensorSpec &input, ArrayRef<Size> filter, ArrayRef<int64_t> strides,
                        ArrayRef<int64_t> dilations, int64_t groups) {
  if (input.rank() < 3 || filter.size() != input.shape.size())
    fail("the input has rank {0} and the weights rank {1}, but they must have one rank of at least "
         "3",
         input.rank(), filter.size());
  if (strides.size() != filter.size() - 2 || dilations.size() != strides.size())
    fail("there must be a stride and a dilation for each of the {0} spatial axes",
         filter.size() - 2);
  if (!isStatic(filter))
    fail("the weights' sizes must be known when compiling; fix them with --input");
  Ints sizes = toInts(filter);
  for (auto [window, stride, dilation] : llvm::zip(sizes, strides, dilations))
    windowCount(Size(window) * dilation, window, stride, dilation);
  if (groups < 1 || sizes.back() % groups != 0)
    fail("the weights' {0} filters cannot be divided into {1} groups", sizes.back(), groups);
  return sizes;
}

static void requireChannels(const TensorSpec &input, const Size &expected) {
  if (input.shape.back() != expected)
    fail("the input has {0} channels, but the weights expect {1}", input.shape.back(), expected);
}

static TensorSpec convType(TensorSpec input, ArrayRef<Size> filter, ArrayRef<int64_t> strides,
                           ArrayRef<int64_t> dilations, int64_t groups) {
  Ints window = checkFilter(input, filter, strides, dilations, groups);
  requireChannels(input, filter[strides.size()] * groups);
  for (size_t axis = 0; axis < strides.size(); ++axis)
    input.shape[axis + 1] =
        windowCount(input.shape[axis + 1], window[axis], strides[axis], dilations[axis]);
  input.shape.back() = filter.back();
  return input;
}

TensorSpec ConvOp::inferType() {
  requireFactors(*this);
  return convType(specOf(getInput()), shapeOf(getFilter()), getStrides(), getDilations(),
                  getGroups());
}

TensorSpec PackedConvOp::inferType() {
  requireFactors(*this);
  Shape panels = shapeOf(getPanels()), result = shapeOf(getResult());
  if (panels.size() < 5 || result.empty())
    fail("the panels must have at least rank 5, and the result rank 3");
  requirePanels(floorDiv(result.back(), panels[0]), panels[1], panels.back());
  Shape filter(ArrayRef(panels).drop_front(2));
  filter.back() = result.back();
  return convType(specOf(getInput()), filter, getStrides(), getDilations(), panels[0].value());
}

TensorSpec ConvTransposeOp::inferType() {
  requireFactors(*this);
  TensorSpec result = specOf(getInput());
  Ints filter =
      checkFilter(result, shapeOf(getFilter()), getStrides(), getDilations(), getGroups());
  requireChannels(result, filter.back());
  for (auto [axis, stride, dilation] : llvm::enumerate(getStrides(), getDilations())) {
    Size &size = result.shape[axis + 1];
    size = (size - 1) * stride + Size(filter[axis] - 1) * dilation + 1;
  }
  result.shape.back() = Size(filter[getStrides().size()]) * getGroups();
  return result;
}

TensorSpec ConvFilterOp::inferType() {
  requireFactors(*this);
  TensorSpec output =
      convType(specOf(getInput()), shapeOf(getResult()), getStrides(), getDilations(), getGroups());
  if (output != specOf(getOutput()))
    fail("the convolution gives {0}, not {1}", output, specOf(getOutput()));
  return {output.element, shapeOf(getResult())};
}

TensorSpec PackedConvFilterOp::inferType() {
  requireFactors(*this);
  Shape panels = shapeOf(getPanels()), filter = shapeOf(getResult());
  if (panels.size() < 5)
    fail("the panels must have at least rank 5");
  TensorSpec output =
      convType(specOf(getInput()), filter, getStrides(), getDilations(), panels[0].value());
  requirePanels(floorDiv(filter.back(), panels[0]), panels[1], panels.back());
  if (ArrayRef(output.shape).drop_back() != ArrayRef(panels).drop_front(2).drop_back())
    fail("the convolution gives {0}, which the panels {1} do not hold", output, toString(panels));
  return {output.element, filter};
}

} // namespace doppio::net
