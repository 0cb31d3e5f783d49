#ifndef DOPPIO_PASSES_PASSES_H
#define DOPPIO_PASSES_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace doppio {

inline constexpr std::array<llvm::StringLiteral, 7> kOptimizerNames = {
    "sgd", "momentum", "nesterov", "adam", "adamw", "adagrad", "rmsprop"};

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

} // namespace doppio

#endif
