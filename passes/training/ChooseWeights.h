#ifndef DOPPIO_PASSES_TRAINING_CHOOSEWEIGHTS_H
#define DOPPIO_PASSES_TRAINING_CHOOSEWEIGHTS_H

#include "passes/Passes.h"

namespace doppio {

/// Whether `--train` or `--freeze` leaves out the weight that `value` is.
bool isLeftOut(mlir::Value value, const EntriesOptions &options);

} // namespace doppio

#endif
