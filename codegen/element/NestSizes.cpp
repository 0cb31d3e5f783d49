// Size expressions as code.

#include "codegen/element/Nest.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace doppio::codegen {

void Nest::trackOverflow() { overflow = integer(builder.getI1Type(), 0); }

Value Nest::arithmetic(bool multiply, Value a, Value b) {
  Value operands[] = {a, b};
  unify(operands);
  if (!overflow)
    return multiply ? Value(create<arith::MulIOp>(operands[0], operands[1]))
                    : Value(create<arith::AddIOp>(operands[0], operands[1]));
  Type pair = LLVM::LLVMStructType::getLiteral(context(), {a.getType(), builder.getI1Type()});
  Value both = multiply ? Value(create<LLVM::SMulWithOverflowOp>(pair, a, b))
                        : Value(create<LLVM::SAddWithOverflowOp>(pair, a, b));
  overflow =
      create<arith::OrIOp>(overflow, create<LLVM::ExtractValueOp>(both, ArrayRef<int64_t>{1}));
  return create<LLVM::ExtractValueOp>(both, ArrayRef<int64_t>{0});
}

Value Nest::evaluateAtom(const Atom &atom) {
  if (atom.kind == Atom::Symbol)
    return loadSymbol(*this, atom.name);
  if (atom.kind == Atom::Index)
    return variables[atom.id].value;
  const Size &left = atom.operands[0], &right = atom.operands[1];
  Value operands[] = {evaluate(left), evaluate(right)};
  unify(operands);
  auto [a, b] = operands;
  Type type = a.getType();
  if (atom.kind == Atom::Min)
    return create<arith::MinSIOp>(a, b);
  if (atom.kind == Atom::Max)
    return create<arith::MaxSIOp>(a, b);
  if (atom.kind == Atom::Broadcast)
    return create<arith::SelectOp>(
        create<arith::CmpIOp>(arith::CmpIPredicate::eq, a, integer(type, 1)), b, a);

  if (right.isStatic() && llvm::isPowerOf2_64(right.value()))
    return create<arith::ShRSIOp>(a, integer(type, llvm::Log2_64(right.value())));
  if (boundsOf(right).low < 1)
    b = create<arith::MaxSIOp>(b, integer(type, 1));
  if (boundsOf(left).low >= 0)
    return create<arith::DivUIOp>(a, b);
  // For a negative a, floor(a / b) is ~(~a / b).
  Value sign = create<arith::ShRSIOp>(a, integer(type, 63));
  return create<arith::XOrIOp>(create<arith::DivUIOp>(create<arith::XOrIOp>(a, sign), b), sign);
}

/// Adds the terms of the innermost loop last but for the constant, which an address can absorb.
Value Nest::evaluateSum(const Size &size) {
  if (const Atom *atom = size.asAtom())
    return evaluateAtom(*atom);
  if (int64_t constant = size.constantTerm()) {
    Value rest = evaluate(Size::sum(0, SmallVector<Term, 2>(size.terms())));
    return arithmetic(/*multiply=*/false, rest, integer(constant));
  }
  auto termDepth = [&](const Term &term) { return depthOf(Size::sum(0, {term})); };
  if (size.terms().size() > 1) {
    SmallVector<Term, 2> terms(size.terms());
    llvm::stable_sort(terms,
                      [&](const Term &a, const Term &b) { return termDepth(a) < termDepth(b); });
    int innermost = termDepth(terms.back());
    auto *cut =
        llvm::find_if(terms, [&](const Term &term) { return termDepth(term) == innermost; });
    if (cut == terms.begin())
      cut += terms.size() / 2;
    Value outer = evaluate(Size::sum(0, {terms.begin(), cut}));
    return arithmetic(/*multiply=*/false, outer, evaluate(Size::sum(0, {cut, terms.end()})));
  }
  Term rest = size.terms().front();
  auto *inner = llvm::max_element(rest.factors, [&](const AtomRef &a, const AtomRef &b) {
    return depthOf(Size::of(a)) < depthOf(Size::of(b));
  });
  Value factor = evaluate(Size::of(*inner));
  rest.factors.erase(inner);
  return arithmetic(/*multiply=*/true, factor, evaluate(Size::sum(0, {rest})));
}

Value Nest::evaluate(const Size &size) {
  if (size.isStatic())
    return integer(size.value());
  return hoist({nullptr, {size}}, /*leavesGuards=*/true, [&] { return evaluateSum(size); });
}

Value Nest::compare(Predicate predicate, const Size &a, const Size &b) {
  using enum arith::CmpIPredicate;
  constexpr std::array kSigned = {eq, ne, slt, sle, sgt, sge};
  const arith::CmpIPredicate &comparison = kSigned[static_cast<size_t>(predicate)];
  return hoist({&variables, {static_cast<int64_t>(predicate), a, b}}, /*leavesGuards=*/true,
               [&]() -> Value {
                 Value operands[] = {evaluate(a), evaluate(b)};
                 unify(operands);
                 return create<arith::CmpIOp>(comparison, operands[0], operands[1]);
               });
}

} // namespace doppio::codegen
