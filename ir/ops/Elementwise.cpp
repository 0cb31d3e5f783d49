#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

static void requireSameType(Value a, Value b) {
  requireSameElement(a, b);
  if (a.getType() != b.getType())
    fail("the shapes differ: {0} and {1}", specOf(a), specOf(b));
}

TensorSpec uniformType(Operation *op, Domain domain) {
  Value first = op->getOperand(0);
  for (Value operand : op->getOperands().drop_front())
    requireSameType(first, operand);
  requireDomain(first, domain);
  return specOf(first);
}

TensorSpec CompareOp::inferType() { return {Element::Bool, uniformType(*this, Domain::Any).shape}; }

TensorSpec SelectOp::inferType() {
  requireSameType(getOnTrue(), getOnFalse());
  TensorSpec condition{Element::Bool, shapeOf(getOnTrue())};
  if (specOf(getCondition()) != condition)
    fail("the condition is {0}, but must be {1}", specOf(getCondition()), condition);
  return specOf(getOnTrue());
}

TensorSpec ConvertOp::inferType() { return {elementOf(getResult()), shapeOf(getInput())}; }

OpFoldResult ConvertOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? getInput() : Value();
}

} // namespace doppio::net
