#ifndef DOPPIO_PASSES_COMPARED_H
#define DOPPIO_PASSES_COMPARED_H

#include "passes/Rewriting.h"
#include "llvm/ADT/SetVector.h"

namespace doppio {

/// Whether `op` computes floats that are compared with other computed ones, as in `x == max(x)`.
/// They must then be computed only once. A second time may round differently, by a fused
/// multiply-add, a narrow float that stays in a register, or the evaluator's doubles, and then no
/// element is the maximum.
inline bool mustBeComputedOnce(mlir::Operation *op) {
  using namespace net;
  auto keepsOrder = [](mlir::Operation *other) {
    return isMovement(other) ||
           llvm::isa<ConvertOp, NegOp, SplitOp, StopGradientOp, VariableOp>(other);
  };
  if (op->getNumOperands() == 0 || keepsOrder(op) || !isFloat(elementOf(op->getResult(0))))
    return false;
  // A limit keeps the time linear in a long chain.
  constexpr size_t kMostCopies = 64;
  llvm::SmallSetVector<mlir::Value, 8> copies;
  copies.insert(op->getResult(0));
  for (size_t next = 0; next < copies.size() && next < kMostCopies; ++next)
    for (mlir::OpOperand &use : copies[next].getUses()) {
      mlir::Operation *user = use.getOwner();
      if (keepsOrder(user))
        copies.insert_range(user->getResults());
      else if (llvm::isa<CompareOp>(user) && !splatOf(user->getOperand(1 - use.getOperandNumber())))
        return true;
    }
  return copies.size() > kMostCopies;
}

} // namespace doppio

#endif
