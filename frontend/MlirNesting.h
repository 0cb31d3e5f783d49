#ifndef DOPPIO_FRONTEND_MLIRNESTING_H
#define DOPPIO_FRONTEND_MLIRNESTING_H

#include "llvm/ADT/StringRef.h"

namespace doppio::frontend {

/// Throws if IR, with its aliases spelled out, is nested too deeply or has an alias that is far
/// longer than the text. MLIR parses, walks and prints by recursion, and without a limit.
void checkNesting(llvm::StringRef text);

} // namespace doppio::frontend

#endif
