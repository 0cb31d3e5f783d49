// Which elements of its operands an operation reads for one element of its result. Fusion decides
// by these maps, and kernels are emitted by them, so the two cannot disagree.

#ifndef DOPPIO_IR_INDEXMAP_H
#define DOPPIO_IR_INDEXMAP_H

#include "ir/Ops.h"

namespace doppio {

/// Makes index variables that differ from each other.
class IndexVariables {
public:
  /// A variable in [0, extent), or 0 if the extent is 1.
  Size make(const Size &extent) { return extent == 1 ? 0 : Size::index(next++, extent); }
  Shape make(llvm::ArrayRef<Size> shape);

private:
  unsigned next = 0;
};

/// The extents of the positions that an operation ranges over, or that data chooses, for one
/// element of its result: a reduction's axes, a window, a gather's axis. Empty for most operations.
Shape innerExtents(mlir::Operation *op);

/// The element of `operand` that is read for the element `index` of the result, at the positions
/// `inner`. For a pad, a concat or a fold it may be out of bounds, and then is not read.
///
/// Defined for elementwise operations, movements, reductions and depthwise convolutions.
Shape operandIndex(mlir::OpOperand &operand, llvm::ArrayRef<Size> index,
                   llvm::ArrayRef<Size> inner);

/// An element that a fold may add at some position along an axis. It does if the window and the
/// tap exist, and `remainder` is 0.
struct FoldSource {
  Size window, tap, remainder;
};
FoldSource foldSource(net::FoldOp op, size_t axis, const Size &position, const Size &candidate);

/// The index in `to` of the element that has `index` in `from`, in row-major order.
Shape reshapeIndex(llvm::ArrayRef<Size> index, llvm::ArrayRef<Size> from, llvm::ArrayRef<Size> to);

/// Whether each channel of the result reads one channel of the input, its own.
bool isDepthwise(net::ConvOp op);

} // namespace doppio

#endif
