#ifndef DOPPIO_FRONTEND_WEIGHTS_H
#define DOPPIO_FRONTEND_WEIGHTS_H

#include "mlir/IR/BuiltinOps.h"

namespace doppio::frontend {

/// Gives the weights and the states of `module` the values of the tensors with their names in a
/// safetensors file. What only training needs is skipped. Throws on any other tensor that does not
/// fit, with a message that does not repeat the path.
void replaceWeights(mlir::ModuleOp module, llvm::StringRef path);

} // namespace doppio::frontend

#endif
