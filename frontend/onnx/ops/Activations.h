// The activations that recurrences and fused operators can name too.

#ifndef DOPPIO_FRONTEND_ONNX_OPS_ACTIVATIONS_H
#define DOPPIO_FRONTEND_ONNX_OPS_ACTIVATIONS_H

#include "ir/builder/Tensor.h"

#include <functional>

namespace doppio::frontend::onnx {

using Activation = std::function<Tensor(const Tensor &)>;
/// A function that has parameters takes the next of `alphas` and `betas`.
Activation activationNamed(llvm::StringRef name, llvm::ArrayRef<double> &alphas,
                           llvm::ArrayRef<double> &betas);

} // namespace doppio::frontend::onnx

#endif
