#ifndef DOPPIO_FRONTEND_FILEKIND_H
#define DOPPIO_FRONTEND_FILEKIND_H

#include "frontend/Import.h"

namespace doppio::frontend {

/// The format of a model file, or nothing if its content does not tell. It skips over weights, so
/// its time does not depend on their size.
///
/// Throws on a file that is recognisably no model, or is cut short, and says what it is.
std::optional<Format> detectFormat(llvm::StringRef content);

/// As in "an ONNX model".
llvm::StringRef describe(Format format);

} // namespace doppio::frontend

#endif
