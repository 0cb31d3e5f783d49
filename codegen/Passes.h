#ifndef DOPPIO_CODEGEN_PASSES_H
#define DOPPIO_CODEGEN_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace doppio::codegen {

#define GEN_PASS_DECL
#include "codegen/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "codegen/Passes.h.inc"

/// The dialects that kernels are written in, and their ways down to LLVM.
void registerDialects(mlir::DialectRegistry &registry);
/// From those dialects to the LLVM dialect.
void addLoweringPasses(mlir::OpPassManager &passes);

} // namespace doppio::codegen

#endif
