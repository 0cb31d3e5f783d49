#ifndef DOPPIO_CODEGEN_LIBRARY_LINK_H
#define DOPPIO_CODEGEN_LIBRARY_LINK_H

#include "mlir/IR/BuiltinOps.h"

namespace doppio::codegen {

/// Compiles a module in the LLVM dialect, and links it with its weights and the runtime into the
/// shared library `path`. It frees the module's weights. Throws ModelError.
void writeSharedLibrary(mlir::ModuleOp module, llvm::StringRef name, llvm::StringRef path);

} // namespace doppio::codegen

#endif
