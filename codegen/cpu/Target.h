#ifndef DOPPIO_CODEGEN_CPU_TARGET_H
#define DOPPIO_CODEGEN_CPU_TARGET_H

#include "ir/Ops.h"

namespace doppio::codegen {

/// The CPU with LLVM's name `name`. Empty arguments stand for this machine, but another
/// architecture's default is its baseline. Throws on an unknown or unsupported one.
net::CpuAttr describeCpu(mlir::MLIRContext *context, llvm::StringRef triple, llvm::StringRef name);

/// `names` without repeats, and sorted: wider vectors come first, and then more features. Throws if
/// a library could not tell two of them apart.
std::vector<std::string> bestCpusFirst(llvm::StringRef triple, llvm::ArrayRef<std::string> names);

/// The name of the CPU whose code runs on all of `triple`. Throws if that is unsupported.
llvm::StringRef baselineCpu(llvm::StringRef triple);

/// `cpu` with the vectors and registers of AVX-512 but its own instructions. LLVM splits the
/// vectors, so the tiles for AVX-512 can be tested on any machine.
net::CpuAttr withWideVectors(net::CpuAttr cpu);

/// The features that code for `cpu` may use, each of which the runtime can check for.
llvm::SmallVector<llvm::StringRef> featuresOf(net::CpuAttr cpu);

} // namespace doppio::codegen

#endif
