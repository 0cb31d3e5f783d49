// What evaluating a primitive costs. A step is an element read or written, or a term of a sum, and
// takes some nanoseconds.

#ifndef DOPPIO_IR_EVALUATOR_STEPS_H
#define DOPPIO_IR_EVALUATOR_STEPS_H

#include "ir/evaluator/Bindings.h"

namespace doppio {

/// A size that `bindings` do not know counts as 1, and a number that overflows as infinite.
double valueOrOne(const Size &size, const Bindings &bindings);
double elementsIn(mlir::Value value, const Bindings &bindings = {});
/// The terms of a product's or a pool's sums. Other operations have none.
double termsOf(mlir::Operation *op, const Bindings &bindings = {});
/// All steps, those terms too.
double stepsOf(mlir::Operation *op, const Bindings &bindings = {});

} // namespace doppio

#endif
