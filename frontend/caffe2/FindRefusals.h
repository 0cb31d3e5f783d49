#ifndef DOPPIO_FRONTEND_CAFFE2_FINDREFUSALS_H
#define DOPPIO_FRONTEND_CAFFE2_FINDREFUSALS_H

#include "frontend/ModelFiles.h"
#include "frontend/Refusals.h"
#include "frontend/caffe2/Node.h"

namespace doppio::frontend::caffe2 {

/// Imports what it can of an init net, but draws no numbers. `visit` hears of each tensor that an
/// operator writes, without a type if that has failed.
void tryInit(llvm::ArrayRef<LiveOperator> operators, int64_t storedBytes,
             llvm::function_ref<void(llvm::StringRef, const std::optional<TensorSpec> &)> visit);

/// Throws ModelError.
Refusals findRefusals(ModelFiles files, const ImportOptions &options);

} // namespace doppio::frontend::caffe2

#endif
