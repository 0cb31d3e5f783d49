#include "codegen/element/Product.h"

#include "codegen/element/Nest.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

using Index = Product::Index;

static void describe(PackedMatMulOp op, Product &product) {
  Shape lhs = shapeOf(op.getLhs());
  product.batch.assign(lhs.begin(), lhs.begin() + rankOf(op.getPanels()) - 3);
  product.rows.assign(lhs.begin() + product.batch.size(), lhs.end() - 1);
  product.sum = {lhs.back()};
  product.columns = shapeOf(op).back();
  product.rowFootprint = lhs.back();
  product.lhsIndex = joined;
  product.resultIndex = [](Index batch, Index row, const Size &column) {
    return joined(batch, row, column);
  };
}

/// What a convolution and its filter's gradient share: the batch is the groups, the rows are all
/// axes of the result but the last, and the columns are one group's filters.
static void describeGroups(Product &product) {
  Shape panels = shapeOf(product.panels), result = shapeOf(product.result);
  product.batch = {panels.front()};
  product.rows.assign(result.begin(), result.end() - 1);
  product.sum.assign(panels.begin() + 2, panels.end() - 1);
  product.columns = floorDiv(result.back(), panels.front());
  product.resultIndex = [filters = product.columns](Index group, Index row, const Size &filter) {
    return joined(row, group.front() * filters + filter, {});
  };
}

/// The element of the input that meets `pixel` of the output. `tap` ends in one of a group's
/// `channels`.
static Shape inputIndex(auto op, const Size &channels, Index group, Index pixel, Index tap) {
  Shape index = joined(pixel, group.front() * channels + tap.back(), {});
  for (auto [axis, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations()))
    index[axis + 1] = pixel[axis + 1] * stride + tap[axis] * dilation;
  return index;
}

/// The rows are the pixels, and the sum runs over the filter's taps and channels.
static void describe(PackedConvOp op, Product &product) {
  describeGroups(product);
  Size channels = product.sum.back();
  product.interleavesBatch = true;
  product.rowFootprint = channels * product.batch.front();
  for (auto [taps, stride] : llvm::zip(product.sum, op.getStrides()))
    product.rowFootprint *= min(taps, stride);
  product.lhsIndex = [op, channels](Index group, Index pixel, Index tap) {
    return inputIndex(op, channels, group, pixel, tap);
  };
}

/// The rows are the filter's taps and channels, and the sum runs over the pixels.
static void describe(PackedConvFilterOp op, Product &product) {
  describeGroups(product);
  product.rowFootprint = doppio::product(product.sum);
  product.lhsIndex = [op, channels = product.rows.back()](Index group, Index tap, Index pixel) {
    return inputIndex(op, channels, group, pixel, tap);
  };
}

Product Product::of(Operation *op) {
  Product product{op->getOperand(0), op->getOperand(1), op->getResult(0)};
  product.width = shapeOf(product.panels).back().value();
  if (auto matmul = dyn_cast<PackedMatMulOp>(op))
    describe(matmul, product);
  else if (auto conv = dyn_cast<PackedConvOp>(op))
    describe(conv, product);
  else
    describe(cast<PackedConvFilterOp>(op), product);
  return product;
}

} // namespace doppio::codegen
