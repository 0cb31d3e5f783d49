#ifndef DOPPIO_TOOLS_DRIVER_MAKERULE_H
#define DOPPIO_TOOLS_DRIVER_MAKERULE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace doppio::driver {

/// `target: inputs...`, as make, ninja and CMake read it. Throws for a path that they cannot.
std::string makeRule(llvm::StringRef target, llvm::ArrayRef<std::string> inputs);

} // namespace doppio::driver

#endif
