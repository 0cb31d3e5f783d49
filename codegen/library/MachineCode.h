#ifndef DOPPIO_CODEGEN_LIBRARY_MACHINECODE_H
#define DOPPIO_CODEGEN_LIBRARY_MACHINECODE_H

#include "codegen/library/Descriptors.h"

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace doppio::codegen {

enum class CodeFormat : uint8_t { LlvmIr, Assembly, Object };

/// Translates a module in the LLVM dialect, and adds the tables that describe the model `name`.
std::unique_ptr<llvm::Module> translateToLlvm(mlir::ModuleOp source, const Manifest &manifest,
                                              llvm::StringRef name, Variant variant,
                                              llvm::LLVMContext &context);

void writeMachineCode(llvm::Module &module, net::CpuAttr cpu, CodeFormat format,
                      llvm::raw_pwrite_stream &os);

/// Both steps, for a model with one variant.
void writeMachineCode(mlir::ModuleOp source, llvm::StringRef name, CodeFormat format,
                      llvm::raw_pwrite_stream &os);

} // namespace doppio::codegen

#endif
