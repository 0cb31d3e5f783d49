#ifndef DOPPIO_CODEGEN_CPU_LAPS_H
#define DOPPIO_CODEGEN_CPU_LAPS_H

#include "codegen/host/Sequence.h"

namespace doppio::codegen {

/// Ends a step of the call, which began where the last one ended. If the call is observed, this
/// reports the step with the nodes of `location`; otherwise it costs one branch.
void emitLap(Functions &functions, Part &part, llvm::StringRef name, mlir::Location location,
             const Size &flops = 0);

} // namespace doppio::codegen

#endif
