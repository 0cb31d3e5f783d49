#ifndef DOPPIO_TOOLS_DRIVER_TYPEDCALLS_H
#define DOPPIO_TOOLS_DRIVER_TYPEDCALLS_H

#include "codegen/library/Manifest.h"

namespace doppio::driver {

/// The part of a header that has a function for each entry of the model `name`, which takes plain
/// arrays, and the names and sizes of their tensors as macros.
std::string typedCalls(const codegen::Manifest &manifest, llvm::StringRef name);

} // namespace doppio::driver

#endif
