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

static void describe(PackedConvOp op, Product &product) {
  Shape panels = shapeOf(op.getPanels()), result = shapeOf(op);
  product.batch = {panels.front()};
  product.rows.assign(result.begin(), result.end() - 1);
  product.sum.assign(panels.begin() + 2, panels.end() - 1);
  Size channels = product.sum.back(), filters = floorDiv(result.back(), panels.front());
  product.columns = filters;
  product.interleavesBatch = true;
  product.rowFootprint = channels * panels.front();
  for (auto [taps, stride] : llvm::zip(product.sum, op.getStrides()))
    product.rowFootprint *= min(taps, stride);
  product.lhsIndex = [op, channels](Index group, Index pixel, Index sum) mutable {
    Shape index = joined(pixel, group.front() * channels + sum.back(), {});
    for (auto [axis, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations()))
      index[axis + 1] = pixel[axis + 1] * stride + sum[axis] * dilation;
    return index;
  };
  product.resultIndex = [filters](Index group, Index pixel, const Size &filter) {
    return joined(pixel, group.front() * filters + filter, {});
  };
}

/// The rows are the filter's taps and channels, and the sum runs over the pixels.
static void describe(PackedConvFilterOp op, Product &product) {
  Shape panels = shapeOf(op.getPanels()), filter = shapeOf(op);
  product.batch = {panels.front()};
  product.rows.assign(filter.begin(), filter.end() - 1);
  product.sum.assign(panels.begin() + 2, panels.end() - 1);
  Size channels = product.rows.back(), filters = floorDiv(filter.back(), panels.front());
  product.columns = filters;
  product.rowFootprint = doppio::product(product.sum);
  product.lhsIndex = [op, channels](Index group, Index row, Index pixel) mutable {
    Shape index = joined(pixel, group.front() * channels + row.back(), {});
    for (auto [axis, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations()))
      index[axis + 1] = pixel[axis + 1] * stride + row[axis] * dilation;
    return index;
  };
  product.resultIndex = [filters](Index group, Index row, const Size &column) {
    return joined(row, group.front() * filters + column, {});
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
