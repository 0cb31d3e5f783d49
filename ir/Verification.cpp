// What the type rules of all operations share.

#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

void requireDomain(Value value, Domain domain) {
  Element element = elementOf(value);
  const char *wanted = nullptr;
  if (domain == Domain::Number && element == Element::Bool)
    wanted = "a number";
  else if (domain == Domain::Float && !isFloat(element))
    wanted = "a float";
  else if (domain == Domain::Integer && !isInteger(element))
    wanted = "an integer";
  else if (domain == Domain::Bits && isFloat(element))
    wanted = "an integer or a bool";
  if (wanted)
    fail("the element type is {0}, but must be {1}", element, wanted);
}

void requireSameElement(Value a, Value b) {
  if (elementOf(a) != elementOf(b))
    fail("the element types differ: {0} and {1}", specOf(a), specOf(b));
}

void requireAxis(int64_t axis, int64_t rank) {
  if (axis < 0 || axis >= rank)
    fail("axis {0} is out of range for rank {1}", axis, rank);
}

LogicalResult verifyRule(Operation *op, function_ref<void()> rule) {
  try {
    rule();
    return success();
  } catch (const ModelError &error) {
    return op->emitOpError(error.what());
  }
}

LogicalResult verifyPrimitive(Operation *op) {
  return verifyRule(op, [&] {
    TensorSpec inferred = cast<Primitive>(op).inferType();
    if (inferred.toType(op->getContext()) != op->getResult(0).getType())
      fail("the result is {0}, but must be {1}", specOf(op->getResult(0)), inferred);
  });
}

} // namespace doppio::net
