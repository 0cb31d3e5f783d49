#ifndef DOPPIO_FRONTEND_ONNX_FINDREFUSALS_H
#define DOPPIO_FRONTEND_ONNX_FINDREFUSALS_H

#include "frontend/Refusals.h"
#include "llvm/Support/MemoryBuffer.h"

namespace doppio::frontend::onnx {

/// `file` is the content of `options.model`. Throws ModelError.
Refusals findRefusals(std::unique_ptr<llvm::MemoryBuffer> file, const ImportOptions &options);

} // namespace doppio::frontend::onnx

#endif
