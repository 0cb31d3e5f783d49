#include "ir/evaluator/Steps.h"

#include "ir/Error.h"
#include "ir/Flops.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {

double valueOrOne(const Size &size, const Bindings &bindings) {
  try {
    return bindings.knows(size) ? static_cast<double>(bindings.valueOf(size)) : 1;
  } catch (const ModelError &) {
    return INFINITY;
  }
}

double elementsIn(Value value, const Bindings &bindings) {
  double elements = 1;
  for (const Size &size : shapeOf(value))
    elements *= valueOrOne(size, bindings);
  return elements;
}

double termsOf(Operation *op, const Bindings &bindings) {
  try {
    if (auto pool = dyn_cast<PoolOp>(op))
      return elementsIn(pool, bindings) * product(toShape(pool.getWindow())).estimate();
    Size flops = flopsOf(op);
    return flops == 0 ? 0 : valueOrOne(flops, bindings) / 2;
  } catch (const ModelError &) {
    return INFINITY;
  }
}

double stepsOf(Operation *op, const Bindings &bindings) {
  // These share their bytes, unless one number stands for all.
  if (isa<ReshapeOp>(op) ||
      (isa<ConstantOp, WeightOp>(op) && !isa<SplatElementsAttr>(op->getAttr("value"))))
    return 0;
  double steps = 0;
  for (Value result : op->getResults())
    steps += elementsIn(result, bindings);
  if (isa<SliceOp, GatherOp>(op))
    return steps;
  if (isa<ArgsortOp>(op))
    steps *= std::log2(steps + 2);
  for (Value operand : op->getOperands())
    steps += elementsIn(operand, bindings);
  return steps + termsOf(op, bindings);
}

} // namespace doppio
