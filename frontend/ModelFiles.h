#ifndef DOPPIO_FRONTEND_MODELFILES_H
#define DOPPIO_FRONTEND_MODELFILES_H

#include "frontend/Import.h"
#include "llvm/Support/MemoryBuffer.h"

namespace doppio::frontend {

/// The files that the options name as the model.
struct ModelFiles {
  /// Throws if one cannot be read or is no model, or if they do not go together.
  explicit ModelFiles(const ImportOptions &options);

  std::unique_ptr<llvm::MemoryBuffer> model;
  Format format;
  /// Null without `--init`.
  std::unique_ptr<llvm::MemoryBuffer> init;
};

} // namespace doppio::frontend

#endif
