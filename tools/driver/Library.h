#ifndef DOPPIO_TOOLS_DRIVER_LIBRARY_H
#define DOPPIO_TOOLS_DRIVER_LIBRARY_H

#include "codegen/library/Linkage.h"
#include "tools/driver/Options.h"

namespace doppio::driver {

using codegen::Linkage;

std::string headerPathOf(llvm::StringRef library);

/// Compiles the model into the library `path`, with its header beside it. `name` is that of
/// `modelName`. Throws ModelError, and then has changed no file.
void writeLibrary(const PipelineOptions &options, Linkage linkage, llvm::StringRef name,
                  llvm::StringRef path);

} // namespace doppio::driver

#endif
