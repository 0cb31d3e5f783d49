#ifndef DOPPIO_TOOLS_DRIVER_HEADER_H
#define DOPPIO_TOOLS_DRIVER_HEADER_H

#include "codegen/library/Manifest.h"

namespace doppio::driver {

/// `text` as a C identifier that is clear of the runtime's.
std::string modelName(llvm::StringRef text);

/// The C header of the model `name`: the interface that all models share, the model's export, and
/// its typed calls.
std::string headerText(const codegen::Manifest &manifest, llvm::StringRef name);

} // namespace doppio::driver

#endif
