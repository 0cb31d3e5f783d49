#include "ir/builder/SizeTracer.h"

#include "ir/Error.h"
#include "ir/Ops.h"
#include "ir/evaluator/Evaluator.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {
namespace {

/// Exporters scale sizes in floats, as in `floor(h * 0.5)`. A float holds a fraction exactly if the
/// denominator is a small power of two. After any other division only rounding to a whole number is
/// traced, since only that is sure to give what the floats would.
struct Fraction {
  Size numerator, denominator = 1;

  bool isWhole() const { return denominator == 1; }
  bool isExact() const {
    return denominator.isStatic() && llvm::isPowerOf2_64(denominator.value()) &&
           denominator.value() <= kMaxDenominator;
  }
  static constexpr int64_t kMaxDenominator = 256;
};

using Values = SmallVector<Fraction, 4>;
using MaybeFraction = std::optional<Fraction>;

class SizeTracer {
public:
  SizeTracer(const Builder &builder, Tracing tracing)
      : builder(builder), thorough(tracing == Tracing::Thorough) {}

  std::optional<Values> trace(Value value, int depth = 0) {
    auto type = cast<ShapedType>(value.getType());
    if (!value.getDefiningOp() || !type.hasStaticShape() ||
        type.getNumElements() > (thorough ? 4096 : 64) || depth > (thorough ? 256 : 6))
      return std::nullopt;
    if (auto found = traced.find(value); found != traced.end())
      return found->second;
    std::optional<Values> values = traceOperation(value.getDefiningOp(), depth);
    return traced[value] = values;
  }

private:
  std::optional<Values> traceOperation(Operation *op, int depth);
  static std::optional<Values> fromArray(const Array &array);
  static std::optional<Values> rearrange(Operation *op, ArrayRef<Values> operands);
  static std::optional<Values> reduce(ReduceOp op, const Values &input);
  MaybeFraction onFractions(Operation *op, const Fraction &a, const Fraction &b) const;
  std::optional<Size> onIntegers(Operation *op, ArrayRef<Size> operands) const;
  std::optional<Size> divide(const Size &a, const Size &b) const;
  Size compare(Predicate predicate, const Size &a, const Size &b) const;

  const Builder &builder;
  bool thorough;
  DenseMap<Value, std::optional<Values>> traced;
};

} // namespace

std::optional<Values> SizeTracer::fromArray(const Array &array) {
  Values values;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (!isFloat(array.element())) {
      if (array.element() == Element::U64 && array.getInt(i) < 0)
        return std::nullopt;
      values.push_back({array.getInt(i)});
      continue;
    }
    double value = array.getFloat(i);
    int64_t denominator = 1;
    while (value != std::floor(value) && denominator < Fraction::kMaxDenominator) {
      value *= 2;
      denominator *= 2;
    }
    if (value != std::floor(value) || std::fabs(value) > 0x1p24)
      return std::nullopt;
    values.push_back({static_cast<int64_t>(value), denominator});
  }
  return values;
}

/// Runs the movement on a table of positions.
std::optional<Values> SizeTracer::rearrange(Operation *op, ArrayRef<Values> operands) {
  if (!isEvaluable(op))
    return std::nullopt;
  Values table;
  SmallVector<Array> arrays;
  for (auto [number, values] : llvm::enumerate(operands)) {
    Array &array = arrays.emplace_back(Element::I64, toInts(shapeOf(op->getOperand(number))));
    bool isIndices = isa<GatherOp>(op) && number == 1;
    for (auto [i, value] : llvm::enumerate(values)) {
      if (isIndices && !value.numerator.isStatic())
        return std::nullopt;
      array.setInt(static_cast<int64_t>(i),
                   isIndices ? value.numerator.value() : static_cast<int64_t>(table.size()));
      table.push_back(value);
    }
  }
  return permute(table, evaluatePrimitive(op, arrays).ints());
}

std::optional<Values> SizeTracer::reduce(ReduceOp op, const Values &input) {
  if (product(shapeOf(op)) != 1 || input.empty() ||
      !llvm::all_of(input, [](const Fraction &x) { return x.isWhole(); }))
    return std::nullopt;
  Size total = input.front().numerator;
  for (const Fraction &next : llvm::drop_begin(input)) {
    const Size &x = next.numerator;
    Combine combine = op.getCombine();
    total = combine == Combine::Sum       ? total + x
            : combine == Combine::Product ? total * x
            : combine == Combine::Max     ? max(total, x)
                                          : min(total, x);
  }
  return Values{{total}};
}

/// Rounds toward zero.
std::optional<Size> SizeTracer::divide(const Size &a, const Size &b) const {
  if (b.isStatic() && b.value() < 0)
    return divide(-a, -b);
  if (b == 0 || !builder.provesAtLeast(b, 0))
    return std::nullopt;
  if (builder.provesAtLeast(a, 0))
    return floorDiv(a, b);
  return floorDiv(max(a, 0), b) - floorDiv(max(-a, 0), b);
}

Size SizeTracer::compare(Predicate predicate, const Size &a, const Size &b) const {
  if (builder.provesAtLeast(a, b + 1))
    return compareSizes(predicate, 1, 0);
  if (builder.provesAtLeast(b, a + 1))
    return compareSizes(predicate, 0, 1);
  if ((predicate == Predicate::Ge || predicate == Predicate::Lt) && builder.provesAtLeast(a, b))
    return predicate == Predicate::Ge;
  return compareSizes(predicate, a, b);
}

std::optional<Size> SizeTracer::onIntegers(Operation *op, ArrayRef<Size> operands) const {
  const Size &a = operands.front(), &b = operands.back();
  bool isBool = elementOf(op->getResult(0)) == Element::Bool;
  auto ifBool = [&](const Size &x) { return isBool ? std::optional(x) : std::nullopt; };
  return TypeSwitch<Operation *, std::optional<Size>>(op)
      .Case([&](AbsOp) { return abs(a); })
      .Case([&](ReluOp) { return max(a, 0); })
      .Case([&](MaxOp) { return max(a, b); })
      .Case([&](MinOp) { return min(a, b); })
      .Case([&](ClampOp) { return min(max(a, operands[1]), b); })
      .Case([&](RemOp) {
        std::optional<Size> quotient = divide(a, b);
        return quotient ? a - *quotient * b : quotient;
      })
      .Case([&](NotOp) { return ifBool(1 - a); })
      .Case([&](AndOp) { return ifBool(min(a, b)); })
      .Case([&](OrOp) { return ifBool(max(a, b)); })
      .Case([&](XorOp) { return ifBool(abs(a - b)); })
      .Case([&](CompareOp op) { return compare(op.getPredicate(), a, b); })
      .Case([&](SelectOp) { return a == 0   ? b
                                   : a == 1 ? operands[1]
                                            : b + a * (operands[1] - b); })
      .Default([](Operation *) { return std::nullopt; });
}

MaybeFraction SizeTracer::onFractions(Operation *op, const Fraction &a, const Fraction &b) const {
  Element element = elementOf(op->getResult(0));
  auto whole = [](const std::optional<Size> &x) { return x ? MaybeFraction({*x}) : std::nullopt; };
  if (isa<FloorOp>(op))
    return whole(floorDiv(a.numerator, a.denominator));
  if (isa<CeilOp>(op))
    return whole(ceilDiv(a.numerator, a.denominator));
  if (isa<ConvertOp>(op) && !isFloat(element))
    return whole(element == Element::Bool ? compare(Predicate::Ne, a.numerator, 0)
                                          : divide(a.numerator, a.denominator));
  if (!a.isExact() || !b.isExact())
    return std::nullopt;
  Size left = a.numerator * b.denominator, right = b.numerator * a.denominator;
  Size common = a.denominator * b.denominator;
  return TypeSwitch<Operation *, MaybeFraction>(op)
      .Case<ConvertOp, StopGradientOp>([&](Operation *) { return a; })
      .Case([&](NegOp) { return Fraction{-a.numerator, a.denominator}; })
      .Case([&](AddOp) { return Fraction{left + right, common}; })
      .Case([&](SubOp) { return Fraction{left - right, common}; })
      .Case([&](MulOp) { return Fraction{a.numerator * b.numerator, common}; })
      .Case([&](DivOp) -> MaybeFraction {
        if (!isFloat(element))
          return whole(divide(left, right));
        if (right == 0 || !builder.provesAtLeast(right, 0))
          return std::nullopt;
        return Fraction{left, right};
      })
      .Default([](Operation *) { return std::nullopt; });
}

std::optional<Values> SizeTracer::traceOperation(Operation *op, int depth) {
  if (isa<ConstantOp, IotaOp>(op) || (thorough && isa<WeightOp>(op)))
    return fromArray(evaluatePrimitive(op, {}));
  Element element = elementOf(op->getResult(0));
  // Narrower types would wrap or round at ordinary sizes.
  if (!llvm::is_contained({Element::Bool, Element::I32, Element::I64, Element::F32, Element::F64},
                          element))
    return std::nullopt;
  Values result;
  if (auto sizes = dyn_cast<SizesOp>(op)) {
    for (const Size &size : sizes.getValues().getSizes())
      result.push_back({size});
    return result;
  }
  if (!isMovement(op) && !isElementwise(op) && !isa<ReduceOp>(op))
    return std::nullopt;

  SmallVector<Values, 3> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Values> values = trace(operand, depth + 1);
    if (!values)
      return std::nullopt;
    operands.push_back(std::move(*values));
  }
  if (isMovement(op))
    return rearrange(op, operands);
  if (auto reduction = dyn_cast<ReduceOp>(op))
    return reduce(reduction, operands.front());

  for (size_t i = 0; i < operands.front().size(); ++i) {
    MaybeFraction value = onFractions(op, operands.front()[i], operands.back()[i]);
    if (!value && llvm::all_of(operands, [&](const Values &x) { return x[i].isWhole(); }))
      if (std::optional<Size> size = onIntegers(
              op, llvm::map_to_vector(operands, [&](const Values &x) { return x[i].numerator; })))
        value = Fraction{*size};
    // Products multiply the terms. A kernel needs only the few steps that have led to them.
    constexpr size_t kMaxTerms = 100;
    if (!value || value->numerator.terms().size() > kMaxTerms ||
        (element == Element::I32 && !llvm::isInt<32>(value->numerator.constantTerm())))
      return std::nullopt;
    result.push_back(*value);
  }
  return result;
}

std::optional<Shape> traceSizes(const Builder &builder, Value value, Tracing tracing) {
  try {
    std::optional<Values> values = SizeTracer(builder, tracing).trace(value);
    if (!values)
      return std::nullopt;
    Shape sizes;
    for (const auto &[numerator, denominator] : *values) {
      if (mod(numerator, denominator) != 0)
        return std::nullopt;
      sizes.push_back(floorDiv(numerator, denominator));
    }
    return sizes;
  } catch (const ModelError &) {
    // The arithmetic overflowed as sizes. As tensors it wraps, which is left to the kernels.
    return std::nullopt;
  }
}

} // namespace doppio
