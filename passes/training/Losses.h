#ifndef DOPPIO_PASSES_TRAINING_LOSSES_H
#define DOPPIO_PASSES_TRAINING_LOSSES_H

#include "passes/training/Signature.h"

namespace doppio {

/// Adds the loss `function` of the entry's one result, and the input that it compares with.
Tensor addLoss(Signature &signature, llvm::StringRef function);

} // namespace doppio

#endif
