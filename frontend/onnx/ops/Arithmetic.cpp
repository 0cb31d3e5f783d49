#include "frontend/layers/Layers.h"
#include "frontend/onnx/ops/Broadcasting.h"

namespace doppio::frontend::onnx {

static void checkDivisor(const Tensor &b) {
  if (isInteger(b.element()))
    b.builder().check(notEqual(b, 0), "an integer is divided by zero");
}

static Tensor importDiv(Node &node) {
  auto [a, b] = binaryOperands(node);
  checkDivisor(b);
  return a / b;
}

static Tensor importMod(Node &node) {
  Tensor a = node.input(0), b = node.input(1);
  checkDivisor(b);
  Tensor r = rem(a, b);
  if (node.getFlag("fmod") || isUnsigned(r.element()))
    return r;
  Tensor floored = select(notEqual(r, 0) & ((r < 0) ^ (b < 0)), r + b, r);
  if (!isFloat(r.element()))
    return floored;
  // A zero has the divisor's sign too. Taking +0 from it keeps that sign, and brings r's gradient.
  Tensor zero = select(b < 0, node.builder().scalar(-0.0, r.element()), 0);
  return select(equal(r, 0), zero - (stopGradient(r) - r), floored);
}

/// By squaring, which is exact where a float's 53 bits are not.
static Tensor integerPower(const Tensor &base, const Tensor &exponent) {
  // Beyond this many bits only -1, 0 and 1 have powers that fit, and for those only parity counts.
  constexpr int64_t kBits = 7, kLarge = 1 << (kBits - 1);
  Tensor e = convert(exponent, Element::I64), odd = rem(abs(e), 2);
  Tensor bits = select((e < 0) | (e >= kLarge), odd + kLarge, e);
  Tensor power = base.builder().scalar(Size(1), base.element()), square = base;
  for (int64_t bit = 0; bit < kBits; ++bit) {
    power = select(notEqual(bits & (1 << bit), 0), power * square, power);
    square = square * square;
  }
  return select((e < 0) & (abs(convert(base, Element::F32)) > 1), 0, power);
}

/// Whether f32 holds `exponent` well enough. The parity of an integer decides the power's sign.
static bool fitsFloat(const Tensor &exponent) {
  if (!isInteger(exponent.element()) || bytesOf(exponent.element()) < 4)
    return true;
  std::optional<Array> known = tryEvaluate(exponent);
  return known && llvm::all_of(known->floats(), [](double e) { return std::abs(e) <= 0x1p24; });
}

static Tensor importPow(Node &node) {
  auto [base, exponent] = binaryOperands(node);
  if (isInteger(base.element()) && isInteger(exponent.element()))
    return integerPower(base, exponent);
  Element common = base.element() == exponent.element()             ? base.element()
                   : isFloat(base.element()) && fitsFloat(exponent) ? widenHalf(base).element()
                                                                    : Element::F64;
  return convert(pow(convert(base, common), convert(exponent, common)), base.element());
}

static Tensor fold(Node &node, Tensor (*function)(const Operand &, const Operand &)) {
  Tensor total;
  for (const Tensor &x : node.inputs())
    total = total ? function(total, x) : x;
  return total;
}

void addArithmetic(Operators &ops) {
  addBinary(ops, "Add", doppio::operator+);
  addBinary(ops, "Sub", doppio::operator-);
  addBinary(ops, "Mul", doppio::operator*);
  ops.add("Div", importDiv);
  ops.add("Mod", importMod);
  ops.add("Pow", importPow);
  ops.add("Sum", [](Node &node) { return fold(node, doppio::operator+); });
  ops.add("Mean", [](Node &node) { return fold(node, doppio::operator+) / node.inputs().size(); });
  ops.add("Max", [](Node &node) { return fold(node, maximum); });
  ops.add("Min", [](Node &node) { return fold(node, minimum); });
}

} // namespace doppio::frontend::onnx
