#ifndef DOPPIO_CODEGEN_CPU_TARGET_H
#define DOPPIO_CODEGEN_CPU_TARGET_H

#include "ir/Ops.h"

namespace doppio::codegen {

/// The CPU with LLVM's name `name`. Empty arguments stand for this machine. Throws on an unknown or
/// unsupported one.
net::CpuAttr describeCpu(mlir::MLIRContext *context, llvm::StringRef triple, llvm::StringRef name);

/// The features that code for `cpu` may use, each of which the runtime can check for.
llvm::SmallVector<llvm::StringRef> featuresOf(net::CpuAttr cpu);

} // namespace doppio::codegen

#endif
