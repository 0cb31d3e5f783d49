#ifndef DOPPIO_FRONTEND_CAFFE2_IMPORTER_H
#define DOPPIO_FRONTEND_CAFFE2_IMPORTER_H

#include "frontend/Import.h"
#include "llvm/Support/MemoryBuffer.h"

namespace doppio::frontend::caffe2 {

/// `file` is the content of `options.model`, a net or a plan, and `init` that of `options.init`, or
/// null. Throws ModelError.
mlir::OwningOpRef<mlir::ModuleOp> importModel(mlir::MLIRContext &context,
                                              std::unique_ptr<llvm::MemoryBuffer> file, bool isPlan,
                                              std::unique_ptr<llvm::MemoryBuffer> init,
                                              const ImportOptions &options);

} // namespace doppio::frontend::caffe2

#endif
