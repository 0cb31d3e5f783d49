#ifndef DOPPIO_PASSES_TRAINING_CHOOSEWEIGHTS_H
#define DOPPIO_PASSES_TRAINING_CHOOSEWEIGHTS_H

#include "ir/Ops.h"
#include "passes/Passes.h"

namespace doppio {

/// The weights to train: by default those that the objectives depend on, less settings and
/// statistics; narrowed by the globs. Throws if a glob matches nothing, or no weight is left.
llvm::SmallVector<net::WeightOp>
chooseWeights(mlir::func::FuncOp entry, mlir::ValueRange objectives, const EntriesOptions &options);

/// Whether `--train` or `--freeze` leaves out the weight that `value` is.
bool isLeftOut(mlir::Value value, const EntriesOptions &options);

} // namespace doppio

#endif
