// A derivative rule gives the gradient of one operand from that of the result. At ties and kinks
// the rules choose as PyTorch does; docs/training.md lists how.

#ifndef DOPPIO_PASSES_AUTODIFF_RULES_DERIVATIVES_H
#define DOPPIO_PASSES_AUTODIFF_RULES_DERIVATIVES_H

#include "ir/Ops.h"
#include "ir/builder/Tensor.h"

namespace doppio {

struct Adjoint {
  mlir::Operation *op;
  /// The operand whose gradient is wanted.
  unsigned operand;
  /// The gradient of the result.
  Tensor dy;

  Builder &builder() const { return dy.builder(); }
  Tensor input(unsigned number) const { return builder().wrap(op->getOperand(number)); }
  /// The wanted operand, and the other of two.
  Tensor x() const { return input(operand); }
  Tensor other() const { return input(1 - operand); }
  Tensor y() const { return builder().wrap(op->getResult(0)); }
  template <typename Op>
  Op as() const {
    return llvm::cast<Op>(op);
  }
};

class Derivatives {
public:
  /// Returns no tensor for a gradient of zero.
  using Rule = Tensor (*)(const Adjoint &);

  static const Derivatives &all();

  template <typename... Ops>
  void add(Rule rule) {
    ((rules[mlir::TypeID::get<Ops>()] = rule), ...);
  }
  Rule find(mlir::Operation *op) const { return rules.lookup(op->getName().getTypeID()); }

private:
  llvm::DenseMap<mlir::TypeID, Rule> rules;
};

void addElementwiseDerivatives(Derivatives &rules);
void addMovementDerivatives(Derivatives &rules);
void addReductionDerivatives(Derivatives &rules);
void addContractionDerivatives(Derivatives &rules);

inline const Derivatives &Derivatives::all() {
  static const Derivatives rules = [] {
    Derivatives made;
    addElementwiseDerivatives(made);
    addMovementDerivatives(made);
    addReductionDerivatives(made);
    addContractionDerivatives(made);
    return made;
  }();
  return rules;
}

} // namespace doppio

#endif
