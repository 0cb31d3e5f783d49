#include "frontend/onnx/ops/Broadcasting.h"

namespace doppio::frontend::onnx {

std::pair<Tensor, Tensor> binaryOperands(Node &node) {
  Tensor a = node.input(0), b = node.input(1);
  bool aligned = node.getFlag("broadcast") && node.has("axis");
  int64_t axis = node.getInt("axis", 0);
  if (!aligned || b.numElements() == 1)
    return {a, b};
  int64_t trailing = a.rank() - a.axis(axis) - b.rank();
  if (trailing < 0)
    fail("the second input does not fit into the first from axis {0} on", axis);
  return {a, unsqueeze(b, axisRange(-trailing, 0))};
}

void addBinary(Operators &ops, llvm::StringRef name,
               Tensor (*function)(const Operand &, const Operand &)) {
  ops.add(name, [function](Node &node) {
    auto [a, b] = binaryOperands(node);
    return function(a, b);
  });
}

} // namespace doppio::frontend::onnx
