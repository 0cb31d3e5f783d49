#ifndef DOPPIO_FRONTEND_CAFFE2_IMPORTER_H
#define DOPPIO_FRONTEND_CAFFE2_IMPORTER_H

#include "frontend/ModelFiles.h"
#include "frontend/caffe2/Net.h"

namespace doppio::frontend::caffe2 {

struct Nets {
  /// `init` is empty without `--init`.
  Net net, init;
  /// Of both files.
  int64_t storedBytes = 0;
};

/// Unmaps each file once it is read, so that the weights are in memory once.
Nets parseNets(ModelFiles files, const ImportOptions &options);

/// Throws ModelError.
mlir::OwningOpRef<mlir::ModuleOp> importModel(mlir::MLIRContext &context, ModelFiles files,
                                              const ImportOptions &options);

} // namespace doppio::frontend::caffe2

#endif
