#include "ir/evaluator/Rules.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio::evaluator {

using FloatRule = double (*)(double, double);
using IntRule = int64_t (*)(int64_t, int64_t, Element);

static FloatRule floatRule(StringRef name) {
#define RULE(expression) [](double a, double b) -> double { return expression; }
  return llvm::StringSwitch<FloatRule>(name)
      .Case("neg", RULE(-a))
      .Case("abs", RULE(std::fabs(a)))
      .Case("relu", RULE(a < 0 ? 0 : a))
      .Case("floor", RULE(std::floor(a)))
      .Case("ceil", RULE(std::ceil(a)))
      .Case("round", RULE(std::nearbyint(a)))
      .Case("sqrt", RULE(std::sqrt(a)))
      .Case("exp", RULE(std::exp(a)))
      .Case("expm1", RULE(std::expm1(a)))
      .Case("log", RULE(std::log(a)))
      .Case("log1p", RULE(std::log1p(a)))
      .Case("sigmoid", RULE(1 / (1 + std::exp(-a))))
      .Case("erf", RULE(std::erf(a)))
      .Case("gelu", RULE(a / 2 * std::erfc(-a / std::sqrt(2.0))))
      .Case("sin", RULE(std::sin(a)))
      .Case("cos", RULE(std::cos(a)))
      .Case("tan", RULE(std::tan(a)))
      .Case("asin", RULE(std::asin(a)))
      .Case("acos", RULE(std::acos(a)))
      .Case("atan", RULE(std::atan(a)))
      .Case("sinh", RULE(std::sinh(a)))
      .Case("cosh", RULE(std::cosh(a)))
      .Case("tanh", RULE(std::tanh(a)))
      .Case("asinh", RULE(std::asinh(a)))
      .Case("acosh", RULE(std::acosh(a)))
      .Case("atanh", RULE(std::atanh(a)))
      .Case("stop_gradient", RULE(a))
      .Case("add", RULE(a + b))
      .Case("sub", RULE(a - b))
      .Case("mul", RULE(a * b))
      .Case("div", RULE(a / b))
      .Case("rem", RULE(std::fmod(a, b)))
      .Case("pow", RULE(std::pow(a, b)))
      .Case("max", largerOf)
      .Case("min", smallerOf)
      .Default(nullptr);
#undef RULE
}

static uint64_t bits(int64_t value) { return static_cast<uint64_t>(value); }

static uint64_t quotient(int64_t a, int64_t b, Element e) {
  if (b == 0)
    return a;
  if (isUnsigned(e))
    return bits(a) / bits(b);
  return b == -1 ? -bits(a) : bits(a / b);
}

static bool shiftsAllOut(int64_t count, Element e) { return count < 0 || count >= 8 * bytesOf(e); }

static uint64_t shiftRight(int64_t a, int64_t count, Element e) {
  if (isSigned(e))
    return a >> (shiftsAllOut(count, e) ? 63 : count);
  return shiftsAllOut(count, e) ? 0 : bits(a) >> count;
}

static IntRule intRule(StringRef name) {
#define RULE(expression)                                                                           \
  [](int64_t a, int64_t b, Element e) { return static_cast<int64_t>(expression); }
  return llvm::StringSwitch<IntRule>(name)
      .Case("neg", RULE(-bits(a)))
      .Case("abs", RULE(isLess(a, 0, e) ? -bits(a) : bits(a)))
      .Case("relu", RULE(isLess(a, 0, e) ? 0 : a))
      .Case("not", RULE(e == Element::Bool ? !a : ~a))
      .Case("stop_gradient", RULE(a))
      .Case("add", RULE(bits(a) + b))
      .Case("sub", RULE(bits(a) - b))
      .Case("mul", RULE(bits(a) * b))
      .Case("div", RULE(quotient(a, b, e)))
      .Case("rem", RULE(b == 0 ? 0 : a - quotient(a, b, e) * b))
      .Case("max", RULE(isLess(a, b, e) ? b : a))
      .Case("min", RULE(isLess(a, b, e) ? a : b))
      .Case("and", RULE(a & b))
      .Case("or", RULE(a | b))
      .Case("xor", RULE(a ^ b))
      .Case("shl", RULE(shiftsAllOut(b, e) ? 0 : bits(a) << b))
      .Case("shr", RULE(shiftRight(a, b, e)))
      .Default(nullptr);
#undef RULE
}

static bool holds(Predicate predicate, const Array &a, const Array &b, int64_t i) {
  if (isFloat(a.element()))
    return holds(predicate, a.getFloat(i) <=> b.getFloat(i));
  if (a.element() == Element::U64)
    return holds(predicate, bits(a.getInt(i)) <=> bits(b.getInt(i)));
  return holds(predicate, a.getInt(i) <=> b.getInt(i));
}

static void convertElement(const Array &from, Array &to, int64_t i) {
  if (isFloat(from.element()) || (from.element() == Element::U64 && isFloat(to.element())))
    to.setFloat(i, from.getFloat(i));
  else
    to.setInt(i, from.getInt(i));
}

bool evaluateElementwise(Operation *op, ArrayRef<Array> operands, Array &result) {
  if (!isElementwise(op))
    return false;
  auto each = [&](auto rule) {
    for (int64_t i = 0; i < result.size(); ++i)
      rule(i);
    return true;
  };
  const Array &a = operands.front(), &b = operands.back();
  if (auto compare = dyn_cast<CompareOp>(op))
    return each([&](int64_t i) { result.setInt(i, holds(compare.getPredicate(), a, b, i)); });
  if (isa<ConvertOp>(op))
    return each([&](int64_t i) { convertElement(a, result, i); });
  if (isa<SelectOp>(op))
    return each([&](int64_t i) { convertElement(operands[a.getInt(i) ? 1 : 2], result, i); });
  if (isa<ClampOp>(op))
    return each([&](int64_t i) {
      convertElement(holds(Predicate::Lt, a, operands[1], i) ? operands[1] : a, result, i);
      if (holds(Predicate::Gt, result, b, i))
        convertElement(b, result, i);
    });

  StringRef name = op->getName().stripDialect();
  if (isFloat(result.element())) {
    FloatRule rule = floatRule(name);
    return rule && each([&](int64_t i) { result.setFloat(i, rule(a.getFloat(i), b.getFloat(i))); });
  }
  IntRule rule = intRule(name);
  return rule &&
         each([&](int64_t i) { result.setInt(i, rule(a.getInt(i), b.getInt(i), a.element())); });
}

} // namespace doppio::evaluator
