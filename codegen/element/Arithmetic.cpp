#include "codegen/element/Arithmetic.h"

#include "codegen/element/Memory.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::arith;

namespace doppio::codegen {

Value emitCompare(Nest &nest, Predicate predicate, Element element, Value a, Value b) {
  using enum CmpFPredicate;
  using enum CmpIPredicate;
  constexpr std::array kFloat = {OEQ, UNE, OLT, OLE, OGT, OGE};
  constexpr std::array kSigned = {eq, ne, slt, sle, sgt, sge},
                       kUnsigned = {eq, ne, ult, ule, ugt, uge};
  auto which = static_cast<size_t>(predicate);
  if (isFloat(element))
    return nest.create<CmpFOp>(kFloat[which], a, b);
  return nest.create<CmpIOp>((isSigned(element) ? kSigned : kUnsigned)[which], a, b);
}

/// `a` where it compares so with `b`, else `b`. In this form x86 has one instruction for it.
static Value pick(Nest &nest, Predicate predicate, Element element, Value a, Value b) {
  return nest.create<SelectOp>(emitCompare(nest, predicate, element, a, b), a, b);
}

static Value emitExtreme(Nest &nest, Predicate predicate, Element element, Value a, Value b) {
  Value extreme = pick(nest, predicate, element, a, b);
  if (!isFloat(element))
    return extreme;
  return nest.create<SelectOp>(nest.create<CmpFOp>(CmpFPredicate::UNO, a, a), a, extreme);
}

static Value emitFloat(Nest &nest, StringRef name, ValueRange operands) {
  Value a = operands.front(), b = operands.back();
  constexpr auto kContract = FastMathFlags::contract;
  if (name == "add")
    return nest.create<AddFOp>(a, b, kContract);
  if (name == "sub")
    return nest.create<SubFOp>(a, b, kContract);
  if (name == "mul")
    return nest.create<MulFOp>(a, b, kContract);
  if (name == "div")
    return nest.create<DivFOp>(a, b);
  if (name == "neg")
    return nest.create<NegFOp>(a);
  if (name == "abs")
    return nest.create<math::AbsFOp>(a);
  if (name == "floor")
    return nest.create<math::FloorOp>(a);
  if (name == "ceil")
    return nest.create<math::CeilOp>(a);
  if (name == "round")
    return nest.create<math::RoundEvenOp>(a);
  if (name == "sqrt")
    return nest.create<math::SqrtOp>(a);
  return emitMathFunction(nest, name, operands);
}

/// The divisors that would trap, 0 and -1, are replaced by 1.
static Value emitDivision(Nest &nest, bool remainder, Element element, Value a, Value b) {
  auto number = [&](int64_t value) { return nest.integer(a.getType(), value); };
  auto is = [&](int64_t value) {
    return emitCompare(nest, Predicate::Eq, element, b, number(value));
  };
  Value divisor = nest.create<SelectOp>(is(0), number(1), b);
  if (isUnsigned(element))
    return remainder ? Value(nest.create<RemUIOp>(a, divisor)) : nest.create<DivUIOp>(a, divisor);
  Value negates = is(-1);
  divisor = nest.create<SelectOp>(negates, number(1), divisor);
  if (remainder)
    return nest.create<RemSIOp>(a, divisor);
  return nest.create<SelectOp>(negates, nest.create<SubIOp>(number(0), a),
                               nest.create<DivSIOp>(a, divisor));
}

static Value emitShift(Nest &nest, bool left, Element element, Value a, Value count) {
  Value last = nest.integer(a.getType(), 8 * bytesOf(element) - 1);
  Value bounded = nest.create<MinUIOp>(count, last);
  if (!left && isSigned(element))
    return nest.create<ShRSIOp>(a, bounded);
  Value shifted = left ? Value(nest.create<ShLIOp>(a, bounded)) : nest.create<ShRUIOp>(a, bounded);
  return nest.create<SelectOp>(nest.create<CmpIOp>(CmpIPredicate::ule, count, last), shifted,
                               nest.integer(a.getType(), 0));
}

static Value emitInteger(Nest &nest, StringRef name, Element element, Value a, Value b) {
  if (name == "add")
    return nest.create<AddIOp>(a, b);
  if (name == "sub")
    return nest.create<SubIOp>(a, b);
  if (name == "mul")
    return nest.create<MulIOp>(a, b);
  if (name == "div" || name == "rem")
    return emitDivision(nest, name == "rem", element, a, b);
  if (name == "shl" || name == "shr")
    return emitShift(nest, name == "shl", element, a, b);
  if (name == "and")
    return nest.create<AndIOp>(a, b);
  if (name == "or")
    return nest.create<OrIOp>(a, b);
  if (name == "xor")
    return nest.create<XOrIOp>(a, b);
  if (name == "not")
    return nest.create<XOrIOp>(a, nest.integer(a.getType(), -1));
  Value negated = nest.create<SubIOp>(nest.integer(a.getType(), 0), a);
  if (name == "neg")
    return negated;
  assert(name == "abs");
  return isSigned(element) ? nest.create<MaxSIOp>(a, negated) : a;
}

Value emitUniform(Nest &nest, StringRef name, Element element, Values operands) {
  nest.unify(operands);
  Value a = operands.front(), b = operands.back();
  if (name == "max" || name == "min")
    return emitExtreme(nest, name == "max" ? Predicate::Gt : Predicate::Lt, element, a, b);
  if (name == "relu")
    return pick(nest, Predicate::Gt, element, nest.constant(a.getType(), 0), a);
  if (name == "clamp")
    return pick(nest, Predicate::Lt, element, b,
                pick(nest, Predicate::Gt, element, operands[1], a));
  return isFloat(element) ? emitFloat(nest, name, operands)
                          : emitInteger(nest, name, element, a, b);
}

static Value floatToInteger(Nest &nest, Value value, Type type, bool isSigned) {
  auto name = nest.opBuilder().getStringAttr(isSigned ? "llvm.fptosi.sat" : "llvm.fptoui.sat");
  return nest.create<LLVM::CallIntrinsicOp>(type, name, value).getResult(0);
}

Value emitConvert(Nest &nest, Value value, Element from, Element to) {
  Type type = withLanesOf(registerType(to, nest.context()), value);
  if (to == Element::Bool)
    return emitCompare(nest, Predicate::Ne, from, value, nest.constant(value.getType(), 0));
  if (isFloat(from) && !isFloat(to))
    return floatToInteger(nest, value, type, isSigned(to));
  if (!isFloat(from) && isFloat(to))
    return roundTo(nest, to,
                   isSigned(from) ? Value(nest.create<SIToFPOp>(type, value))
                                  : nest.create<UIToFPOp>(type, value));
  bool widens = getElementTypeOrSelf(type).getIntOrFloatBitWidth() >
                getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  if (type == value.getType())
    return roundTo(nest, to, value);
  if (isFloat(to))
    return widens ? nest.create<ExtFOp>(type, value)
                  : roundTo(nest, to, nest.create<TruncFOp>(type, value));
  if (!widens)
    return nest.create<TruncIOp>(type, value);
  return isSigned(from) ? Value(nest.create<ExtSIOp>(type, value))
                        : nest.create<ExtUIOp>(type, value);
}

Value emitElementwise(Nest &nest, Operation *op, Values operands) {
  Element element = elementOf(op->getOperand(0));
  // Where a small difference would make a step in the result, narrow floats are seen as stored.
  if (isa<net::CompareOp, net::ConvertOp, net::FloorOp, net::CeilOp, net::RoundOp, net::RemOp>(op))
    for (Value &operand : operands)
      operand = roundTo(nest, element, operand);
  if (isa<net::ConvertOp>(op))
    return emitConvert(nest, operands[0], element, elementOf(op->getResult(0)));
  nest.unify(operands);
  if (auto compare = dyn_cast<net::CompareOp>(op))
    return emitCompare(nest, compare.getPredicate(), element, operands[0], operands[1]);
  if (isa<net::SelectOp>(op))
    return nest.create<SelectOp>(operands[0], operands[1], operands[2]);
  return emitUniform(nest, op->getName().stripDialect(), element, operands);
}

Value emitCombine(Nest &nest, Combine combine, Element element, Value a, Value b) {
  constexpr std::array kNames = {"add", "mul", "max", "min"};
  if (combine == Combine::Replace)
    return b;
  return emitUniform(nest, kNames[static_cast<size_t>(combine)], element, {a, b});
}

Value emitMultiplyAdd(Nest &nest, Value a, Value b, Value c) {
  Value x[] = {a, b, c};
  nest.unify(x);
  if (!isa<FloatType>(getElementTypeOrSelf(a)))
    return nest.create<AddIOp>(nest.create<MulIOp>(x[0], x[1]), x[2]);
  if (isVector(x[0]))
    return nest.create<vector::FMAOp>(x[0], x[1], x[2]);
  return emitFloat(nest, "add", {emitFloat(nest, "mul", {a, b}), c});
}

Value emitConstant(Nest &nest, const Array &array, int64_t index) {
  Type type = registerType(array.element(), nest.context());
  return isFloat(array.element()) ? nest.constant(type, array.getFloat(index))
                                  : nest.integer(type, array.getInt(index));
}

} // namespace doppio::codegen
