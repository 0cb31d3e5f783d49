#ifndef DOPPIO_CODEGEN_ELEMENT_PRODUCT_H
#define DOPPIO_CODEGEN_ELEMENT_PRODUCT_H

#include "ir/Ops.h"

#include <functional>

namespace doppio::codegen {

/// A packed matmul or convolution as a batch of matrix products, whose rows and whose summed axis
/// may each stand for several axes. The panels are `[batch..., panel, sum..., width]`.
struct Product {
  static Product of(mlir::Operation *op);

  mlir::Value lhs, panels, result;
  Shape batch, rows, sum;
  Size columns;
  int64_t width;
  /// The elements of `lhs` that one more row brings into the cache.
  Size rowFootprint;
  /// Each row of `lhs`, and of the result, has the parts for the whole batch side by side.
  bool interleavesBatch = false;

  using Index = llvm::ArrayRef<Size>;
  std::function<Shape(Index batch, Index row, Index sum)> lhsIndex;
  std::function<Shape(Index batch, Index row, const Size &column)> resultIndex;
};

} // namespace doppio::codegen

#endif
