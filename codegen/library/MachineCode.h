#ifndef DOPPIO_CODEGEN_LIBRARY_MACHINECODE_H
#define DOPPIO_CODEGEN_LIBRARY_MACHINECODE_H

#include "mlir/IR/BuiltinOps.h"

namespace doppio::codegen {

enum class CodeFormat : uint8_t { LlvmIr, Assembly, Object };

/// Compiles a module in the LLVM dialect, with the tables that describe the model `name`.
void writeMachineCode(mlir::ModuleOp module, llvm::StringRef name, CodeFormat format,
                      llvm::raw_pwrite_stream &os);

} // namespace doppio::codegen

#endif
