#ifndef DOPPIO_FRONTEND_CAFFE2_FINDREFUSALS_H
#define DOPPIO_FRONTEND_CAFFE2_FINDREFUSALS_H

#include "frontend/ModelFiles.h"
#include "frontend/Refusals.h"
#include "frontend/caffe2/Node.h"

namespace doppio::frontend::caffe2 {

/// Imports those of `operators` that it can. Returns the blobs that are left without their values,
/// which `missing` are at the start.
Names tryOperators(llvm::ArrayRef<LiveOperator> operators, Phase phase, Names missing, Scope &scope,
                   Refusals &refusals);

/// Throws ModelError.
Refusals findRefusals(ModelFiles files, const ImportOptions &options);

} // namespace doppio::frontend::caffe2

#endif
