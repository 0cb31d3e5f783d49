#include "ir/builder/Builder.h"

#include "ir/Error.h"
#include "ir/Locations.h"
#include "ir/Ops.h"
#include "ir/builder/SizeTracer.h"
#include "ir/builder/Tensor.h"
#include "ir/evaluator/Evaluator.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// Larger constants fold in the stage `simplify`, which frees what it has folded.
static constexpr int64_t kMaxFoldedElements = 64;

const Tensor &Tensor::present() const {
  if (!owner)
    fail("an input that is needed is absent");
  return *this;
}

int64_t Tensor::axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank())
    fail("axis {0} is out of range for {1}", axis, spec());
  return axis < 0 ? axis + rank() : axis;
}

SmallVector<Value> valuesOf(ArrayRef<Tensor> tensors) {
  return llvm::map_to_vector(tensors, [](const Tensor &x) { return x.value(); });
}

Tensors Builder::wrapAll(ValueRange values) {
  return llvm::map_to_vector<2>(values, [&](Value value) { return wrap(value); });
}

Tensor Builder::constant(const Array &array) {
  ElementsAttr value = array.toAttribute(context());
  return wrap(ConstantOp::create(ops, current, value.getType(), value));
}

Tensor Builder::weight(StringRef name, const Array &array) {
  if (!isFloat(array.element()))
    return constant(array);
  ElementsAttr value = array.toAttribute(context());
  return wrap(WeightOp::create(ops, current, value.getType(), name, value, /*untrained=*/false,
                               /*scopes=*/nullptr));
}

Tensor Builder::scalar(double value, Element element) {
  return constant(Array::ofFloats(element, {}, value));
}

Tensor Builder::scalar(const Size &value, Element element) {
  return wrap(materialize(value, {element, {}}));
}

Tensor Builder::full(ArrayRef<Size> shape, double value, Element element) {
  return broadcastTo(scalar(value, element), shape);
}

Tensor Builder::sizes(ArrayRef<Size> values, Element element) {
  return wrap(materialize(values, {element, {static_cast<int64_t>(values.size())}}));
}

Tensor Builder::iota(const Size &count) {
  return create("iota", {}, {}, TensorSpec{Element::I64, {count}});
}

Value Builder::materialize(ArrayRef<Size> values, const TensorSpec &spec) {
  if (isStatic(values))
    return constant(Array::ofInts(spec.element, toInts(spec.shape), toInts(values))).value();
  return SizesOp::create(ops, current, spec.toType(context()), SizesAttr::get(context(), values));
}

bool Builder::provesAtLeast(const Size &a, const Size &b) const {
  Size difference = a - b;
  if (difference.isStatic())
    return difference.value() >= 0;
  return provablyNonNegative(difference) || llvm::any_of(facts, [&](const Fact &fact) {
           return fact.predicate != Predicate::Ne &&
                  (provablyNonNegative(difference - fact.difference) ||
                   (fact.predicate == Predicate::Eq && difference == -fact.difference));
         });
}

void Builder::require(Predicate predicate, const Size &a, const Size &b, const Twine &message) {
  if (predicate == Predicate::Lt || predicate == Predicate::Le)
    return require(Predicate::Ge, b, predicate == Predicate::Lt ? a + 1 : a, message);
  if (predicate == Predicate::Gt)
    return require(Predicate::Ge, a, b + 1, message);

  bool atLeast = provesAtLeast(a, b), less = provesAtLeast(b, a + 1);
  bool holds = atLeast, fails = less;
  if (predicate != Predicate::Ge) {
    holds = atLeast && provesAtLeast(b, a);
    fails = less || provesAtLeast(a, b + 1);
    if (predicate == Predicate::Ne)
      std::swap(holds, fails);
  }
  // In a loop that runs no turn, what is assumed cannot hold, and nothing can go wrong.
  if (llvm::any_of(facts, [](const Fact &fact) {
        return fact.predicate == Predicate::Ge && boundsOf(fact.difference).high < 0;
      }))
    return;
  if (fails)
    fail("{0}", message.str());
  Size difference = a - b;
  if (holds || llvm::any_of(facts, [&](const Fact &fact) {
        return fact.predicate == predicate && fact.difference == difference;
      }))
    return;
  facts.push_back({predicate, difference});
  RequireOp::create(ops, current, predicate, SizesAttr::get(context(), {a, b}),
                    withNode(current, message.str()));
}

void Builder::check(const Tensor &condition, const Twine &message) {
  if (condition.element() != Element::Bool)
    fail("a condition is {0}, but must be bool", condition.spec());
  Tensor all = reduceAll(Combine::Min, condition);
  if (std::optional<Shape> known = traceSizes(*this, all.value(), Tracing::Nearby))
    return require(Predicate::Ge, known->front(), 1, message);
  CheckOp::create(ops, current, all.value(), withNode(current, message.str()));
}

static bool isSmall(Value value) {
  auto type = cast<ShapedType>(value.getType());
  return type.hasStaticShape() && type.getNumElements() <= kMaxFoldedElements;
}

/// A value that can stand for `op`, which is in no block yet.
Value Builder::simplify(Operation *op) {
  SmallVector<OpFoldResult, 1> folded;
  while (succeeded(op->fold(folded)))
    if (!folded.empty())
      return cast<Value>(folded.front());

  Value result = op->getResult(0);
  if (!isSmall(result))
    return {};
  auto isSmallConstant = [](Value x) { return x.getDefiningOp<ConstantOp>() && isSmall(x); };
  if (isEvaluable(op) && llvm::all_of(op->getOperands(), isSmallConstant)) {
    SmallVector<Array> operands;
    for (Value operand : op->getOperands())
      operands.push_back(evaluatePrimitive(operand.getDefiningOp(), {}));
    return constant(evaluatePrimitive(op, operands)).value();
  }
  if (!isFloat(elementOf(result)))
    if (std::optional<Shape> values = traceSizes(*this, result, Tracing::Nearby))
      return materialize(*values, specOf(result));
  return {};
}

Tensor Builder::create(StringRef name, ArrayRef<Tensor> operands,
                       ArrayRef<NamedAttribute> attributes,
                       const std::optional<TensorSpec> &result) {
  OperationState state(current, ("net." + name).str());
  for (const Tensor &operand : operands)
    state.addOperands(operand.value());
  state.addAttributes(attributes);
  state.addTypes(result ? result->toType(context()) : state.operands.front().getType());
  OwningOpRef<Operation *> op(Operation::create(state));

  TensorSpec spec = cast<Primitive>(*op).inferType();
  op.get()->getResult(0).setType(spec.toType(context()));
  for (const Size &size : spec.shape) {
    auto hasSize = [&](const Tensor &x) { return llvm::is_contained(x.spec().shape, size); };
    if (boundsOf(size).low < 0 && llvm::none_of(operands, hasSize))
      require(Predicate::Ge, size, 0,
              "the input is too small: the size " + size.str() + " is negative");
  }
  if (Value simpler = simplify(*op))
    return wrap(simpler);
  return wrap(ops.insert(op.release())->getResult(0));
}

} // namespace doppio
