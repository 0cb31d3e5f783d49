#ifndef DOPPIO_IR_EVALUATOR_EVALUATOR_H
#define DOPPIO_IR_EVALUATOR_EVALUATOR_H

#include "ir/Array.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace doppio {

/// The plain meaning of a primitive whose sizes are all static: it folds constants, and is what
/// generated code must agree with. Floats are computed in double and rounded once.
///
/// A movement keeps the element type of `operands[0]`, so it also rearranges a table of positions.
Array evaluatePrimitive(mlir::Operation *op, llvm::ArrayRef<Array> operands);

/// Whether `op` is a primitive with no run-time size in its types or attributes.
bool isEvaluable(mlir::Operation *op);

} // namespace doppio

#endif
