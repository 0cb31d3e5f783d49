#ifndef DOPPIO_FRONTEND_ONNX_OPS_STACKER_H
#define DOPPIO_FRONTEND_ONNX_OPS_STACKER_H

#include "ir/builder/Control.h"
#include "llvm/ADT/StringSet.h"

namespace doppio::frontend::onnx {

/// Joins what the turns of a loop give, along axis 0.
///
/// ONNX wants the other sizes to be the same in all turns, but they may be computed from the turn
/// or from data. Such a value leaves the loop flat, beside its sizes, which are then compared.
class Stacker {
public:
  /// Call it at the end of the body. It returns the pieces that the turn appends.
  Tensors append(llvm::ArrayRef<Tensor> values, const Size &turn, llvm::ArrayRef<Tensor> initial,
                 llvm::ArrayRef<Tensor> carried);
  /// From the loop's appended results, a tensor for each of those values.
  Tensors finish(llvm::ArrayRef<Tensor> appended) const;

private:
  struct Layout {
    Shape shape;
    Ints varyingAxes;
  };
  llvm::SmallVector<Layout, 0> layouts;
};

} // namespace doppio::frontend::onnx

#endif
