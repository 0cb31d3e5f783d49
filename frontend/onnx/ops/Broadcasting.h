#ifndef DOPPIO_FRONTEND_ONNX_OPS_BROADCASTING_H
#define DOPPIO_FRONTEND_ONNX_OPS_BROADCASTING_H

#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

/// Adds an operator on two tensors that broadcast: as in NumPy, or before version 7 by the
/// attributes `broadcast` and `axis`.
void addBinary(Operators &ops, llvm::StringRef name,
               Tensor (*function)(const Operand &, const Operand &));

/// The two operands of such an operator, ready to broadcast as in NumPy.
std::pair<Tensor, Tensor> binaryOperands(Node &node);

} // namespace doppio::frontend::onnx

#endif
