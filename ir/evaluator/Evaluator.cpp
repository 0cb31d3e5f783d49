#include "ir/evaluator/Evaluator.h"

#include "ir/Error.h"
#include "ir/evaluator/Rules.h"

using namespace mlir;
using namespace doppio::net;
using namespace doppio::evaluator;

namespace doppio {

bool isEvaluable(Operation *op) {
  auto hasStaticShape = [](Type type) { return cast<ShapedType>(type).hasStaticShape(); };
  if (!isa<Primitive>(op) || !llvm::all_of(op->getOperandTypes(), hasStaticShape) ||
      !hasStaticShape(op->getResult(0).getType()))
    return false;
  return llvm::all_of(op->getAttrDictionary(), [](NamedAttribute attribute) {
    auto sizes = dyn_cast<SizesAttr>(attribute.getValue());
    return !sizes || isStatic(sizes.getSizes());
  });
}

Array evaluatePrimitive(Operation *op, ArrayRef<Array> operands) {
  return evaluate(op, operands, {});
}

Array evaluator::evaluate(Operation *op, ArrayRef<Array> operands, const Bindings &bindings) {
  if (auto constant = dyn_cast<ConstantOp>(op))
    return Array::from(constant.getValue());
  if (auto weight = dyn_cast<WeightOp>(op))
    return Array::from(weight.getValue());

  TensorSpec spec = specOf(op->getResult(0));
  Ints shape = bindings.valuesOf(spec.shape);
  if (isa<ReshapeOp>(op))
    return operands[0].reshaped(shape);
  if (auto sizes = dyn_cast<SizesOp>(op))
    return Array::ofInts(spec.element, shape, bindings.valuesOf(sizes.getValues().getSizes()));

  Array result(isMovement(op) ? operands[0].element() : spec.element, shape);
  if (isa<IotaOp>(op)) {
    for (int64_t i = 0; i < result.size(); ++i)
      result.setInt(i, i);
    return result;
  }
  if (result.size() == 0 || evaluateElementwise(op, operands, result) ||
      evaluateMovement(op, operands, bindings, result) || evaluateReduction(op, operands, result) ||
      evaluateContraction(op, operands, result) || evaluateTiles(op, operands, result))
    return result;
  fail("internal error: {0} has no evaluation rule", op->getName());
}

} // namespace doppio
