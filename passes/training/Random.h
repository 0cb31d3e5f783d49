#ifndef DOPPIO_PASSES_TRAINING_RANDOM_H
#define DOPPIO_PASSES_TRAINING_RANDOM_H

#include "ir/Ops.h"

namespace doppio {

/// Replaces each `net.uniform` by a hash of its position and of two states, a seed and a counter.
void expandRandom(mlir::func::FuncOp entry, int64_t seed);

} // namespace doppio

#endif
