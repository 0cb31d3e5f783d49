// Sizes that a node takes from a tensor, whether they follow from other sizes or from data.

#ifndef DOPPIO_FRONTEND_ONNX_SIZEVALUES_H
#define DOPPIO_FRONTEND_ONNX_SIZEVALUES_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend::onnx {

/// What a number that data decides may be.
enum class Span : uint8_t {
  Count,  ///< A call fails unless it is in [0, 2^31).
  Offset, ///< A call fails unless it is in (-2^31, 2^31).
  Bound,  ///< It is held to (-2^31, 2^31).
};

/// The integers in `list`, each of rank 0. Those that follow from sizes stay so, even beside others
/// that do not. `what` names the list, as in "the shape".
Tensors entriesOf(const Tensor &list, const llvm::Twine &what);

/// The entries as sizes, with new symbols for those that data decides.
Shape readSizes(llvm::ArrayRef<Tensor> entries, const llvm::Twine &what, Span span = Span::Count);
Shape readSizes(const Tensor &list, const llvm::Twine &what, Span span = Span::Count);

} // namespace doppio::frontend::onnx

#endif
