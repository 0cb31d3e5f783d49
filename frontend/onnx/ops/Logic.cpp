// Comparisons, and operators on truth values and bits.

#include "frontend/onnx/ops/Broadcasting.h"

#include <cmath>

namespace doppio::frontend::onnx {

static Tensor importIsInf(Node &node) {
  Tensor x = node.input(0), found = node.builder().full(x.shape(), 0, Element::Bool);
  if (node.getFlag("detect_positive", true))
    found = equal(x, INFINITY);
  return node.getFlag("detect_negative", true) ? found | equal(x, -INFINITY) : found;
}

static Tensor importBitShift(Node &node) {
  node.getString("direction"); // It has no default.
  auto shift = node.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? shiftLeft : shiftRight;
  return shift(node.input(0), node.input(1, "count"));
}

void addLogic(Operators &ops) {
  addBinary(ops, "Equal", equal);
  addBinary(ops, "Less", doppio::operator<);
  addBinary(ops, "LessOrEqual", doppio::operator<=);
  addBinary(ops, "Greater", doppio::operator>);
  addBinary(ops, "GreaterOrEqual", doppio::operator>=);
  for (std::string prefix : {"", "Bitwise"}) {
    addBinary(ops, prefix + "And", doppio::operator&);
    addBinary(ops, prefix + "Or", doppio::operator|);
    addBinary(ops, prefix + "Xor", doppio::operator^);
    ops.addUnary(prefix + "Not", doppio::operator~);
  }
  ops.add("BitShift", importBitShift);
  ops.add("IsInf", importIsInf);
  ops.addUnary("IsNaN", [](const Tensor &x) { return notEqual(x, x); });
  ops.add("Where", [](Node &node) {
    return select(node.input(0, "condition"), node.input(1), node.input(2));
  });
}

} // namespace doppio::frontend::onnx
