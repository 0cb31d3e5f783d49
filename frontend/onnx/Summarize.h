#ifndef DOPPIO_FRONTEND_ONNX_SUMMARIZE_H
#define DOPPIO_FRONTEND_ONNX_SUMMARIZE_H

#include "frontend/Summary.h"
#include "llvm/Support/MemoryBuffer.h"

namespace doppio::frontend::onnx {

/// `file` is the content of `options.model`. External data is not read. Throws ModelError.
Summary summarize(std::unique_ptr<llvm::MemoryBuffer> file, const ImportOptions &options);

} // namespace doppio::frontend::onnx

#endif
