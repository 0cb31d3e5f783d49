#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_EFFORT_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_EFFORT_H

#include "ir/evaluator/Bindings.h"

namespace doppio::verification {

/// Throws if the evaluator would take too many steps, or too much memory, for a call with these
/// sizes. What only the call decides counts as one element, or one turn.
void requireFeasible(mlir::func::FuncOp entry, const Bindings &bindings);

} // namespace doppio::verification

#endif
