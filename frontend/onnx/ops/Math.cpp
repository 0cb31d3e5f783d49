// Functions of one number, and conversions.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

static Tensor importCast(Node &node, Element element) {
  // These apply to 8-bit floats alone.
  node.ignore("saturate");
  node.ignore("round_mode");
  return convert(node.input(0), element);
}

void addMath(Operators &ops) {
  ops.addUnary("Abs", abs);
  ops.addUnary("Acos", acos);
  ops.addUnary("Acosh", acosh);
  ops.addUnary("Asin", asin);
  ops.addUnary("Asinh", asinh);
  ops.addUnary("Atan", atan);
  ops.addUnary("Atanh", atanh);
  ops.addUnary("Ceil", ceil);
  ops.addUnary("Cos", cos);
  ops.addUnary("Cosh", cosh);
  ops.addUnary("Erf", erf);
  ops.addUnary("Exp", exp);
  ops.addUnary("Expm1", expm1);
  ops.addUnary("Floor", floor);
  ops.addUnary("Log", log);
  ops.addUnary("Log1p", log1p);
  ops.addUnary("Neg", doppio::operator-);
  ops.addUnary("Reciprocal", [](const Tensor &x) { return 1 / x; });
  ops.addUnary("Round", round);
  ops.addUnary("Sign", sign);
  ops.addUnary("Sin", sin);
  ops.addUnary("Sinh", sinh);
  ops.addUnary("Sqrt", sqrt);
  ops.addUnary("Tan", tan);
  ops.add("Cast", [](Node &node) { return importCast(node, node.getElement("to")); });
  ops.add("CastLike", [](Node &node) { return importCast(node, node.input(1, "like").element()); });
}

} // namespace doppio::frontend::onnx
