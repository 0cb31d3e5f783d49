#ifndef DOPPIO_FRONTEND_ONNX_IMPORTER_H
#define DOPPIO_FRONTEND_ONNX_IMPORTER_H

#include "frontend/Import.h"
#include "llvm/Support/MemoryBuffer.h"

namespace doppio::frontend::onnx {

/// `file` is the content of `options.model`. Throws ModelError.
mlir::OwningOpRef<mlir::ModuleOp> importModel(mlir::MLIRContext &context,
                                              std::unique_ptr<llvm::MemoryBuffer> file,
                                              const ImportOptions &options);

} // namespace doppio::frontend::onnx

#endif
