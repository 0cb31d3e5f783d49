#ifndef DOPPIO_FRONTEND_ONNX_OPS_NORMS_H
#define DOPPIO_FRONTEND_ONNX_OPS_NORMS_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend::onnx {

/// The p-norm of `x`, where `total` adds up the elements that belong together. A norm of zero has
/// the gradient zero.
Tensor lpNorm(const Tensor &x, double p, llvm::function_ref<Tensor(const Tensor &)> total);
/// Over `axes`, which keep size 1.
Tensor lpNorm(const Tensor &x, double p, llvm::ArrayRef<int64_t> axes);

} // namespace doppio::frontend::onnx

#endif
