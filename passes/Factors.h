#ifndef DOPPIO_PASSES_FACTORS_H
#define DOPPIO_PASSES_FACTORS_H

#include "passes/Rewriting.h"

namespace doppio {

struct Scaled {
  mlir::Value value;
  double factor = 1;
};

/// `value` as a multiple of what it was before it was multiplied or divided by float constants.
inline Scaled withoutFactors(mlir::Value value) {
  // Rules ask at each link of a chain, which would take quadratic time without a limit.
  constexpr int kMostFactors = 16;
  Scaled scaled{value};
  for (int count = 0; count < kMostFactors && isFloat(elementOf(value)); ++count) {
    mlir::Operation *op = scaled.value.getDefiningOp();
    if (!llvm::isa_and_nonnull<net::MulOp, net::DivOp>(op))
      break;
    mlir::Value lhs = op->getOperand(0), rhs = op->getOperand(1);
    bool multiplies = llvm::isa<net::MulOp>(op);
    if (multiplies && splatOf(lhs))
      std::swap(lhs, rhs);
    std::optional<double> constant = splatOf(rhs);
    if (!constant)
      break;
    scaled = {lhs, multiplies ? scaled.factor * *constant : scaled.factor / *constant};
  }
  return scaled;
}

} // namespace doppio

#endif
