// Tensors that must be known when compiling.

#include "ir/builder/Settings.h"

#include "ir/Allowance.h"
#include "ir/Error.h"
#include "ir/Limits.h"
#include "ir/Ops.h"
#include "ir/builder/SizeTracer.h"
#include "ir/evaluator/Evaluator.h"
#include "ir/evaluator/Steps.h"

using namespace mlir;

namespace doppio {

static bool isTransparent(Operation *op) { return isa<net::NoDerivativeOp>(op); }

/// The operations that make `x`, each after its operands'. None if `x` is not constant.
static SmallVector<Operation *> constantSourcesOf(const Tensor &x) {
  SmallVector<Operation *> order;
  DenseSet<Operation *> seen;
  SmallVector<std::pair<Value, bool>> stack = {{x.value(), false}};
  while (!stack.empty()) {
    auto [value, operandsDone] = stack.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (operandsDone) {
      order.push_back(op);
      continue;
    }
    if (!op || !(isEvaluable(op) || isTransparent(op)))
      return {};
    if (!seen.insert(op).second)
      continue;
    stack.emplace_back(value, true);
    for (Value operand : op->getOperands())
      stack.emplace_back(operand, false);
  }
  return order;
}

static std::optional<Array> computeArray(const Tensor &x) {
  // Nothing is computed before all of it is known to be constant, and worth its while.
  constexpr double kStepsPerOperation = 64;
  SmallVector<Operation *> order = constantSourcesOf(x);
  double steps = 0;
  for (Operation *op : order)
    steps += kStepsPerOperation + stepsOf(op);
  if (order.empty() || !Allowance::of(x.builder().context()).affordsSteps(steps))
    return std::nullopt;

  DenseMap<Value, Array> arrays;
  for (Operation *op : order) {
    auto operands =
        llvm::map_to_vector<2>(op->getOperands(), [&](Value v) { return arrays.at(v); });
    arrays.try_emplace(op->getResult(0),
                       isTransparent(op) ? operands.front() : evaluatePrimitive(op, operands));
  }
  return arrays.at(x.value());
}

static std::optional<Shape> computeSizes(const Tensor &x) {
  if (elementsIn(x.value()) > kMaxKnownItems)
    return std::nullopt;
  std::optional<Array> array = computeArray(x);
  if (!array)
    return traceSizes(x.builder(), x.value(), Tracing::Thorough);
  Shape sizes;
  for (int64_t i = 0; i < array->size(); ++i) {
    if (array->getFloat(i) != static_cast<double>(array->getInt(i)))
      return std::nullopt;
    sizes.push_back(array->getInt(i));
  }
  return sizes;
}

/// For an `x` that has been computed, which bounds the walk.
static SmallVector<net::WeightOp> weightsBehind(const Tensor &x) {
  SmallVector<net::WeightOp> weights;
  SetVector<Operation *> sources;
  sources.insert(x.value().getDefiningOp());
  for (size_t next = 0; next < sources.size(); ++next) {
    if (auto weight = dyn_cast<net::WeightOp>(sources[next]))
      weights.push_back(weight);
    for (Value operand : sources[next]->getOperands())
      sources.insert(operand.getDefiningOp());
  }
  return weights;
}

/// Returns `known`. If that is the value of `x`, the weights behind it are fixed from now on.
template <typename T>
static std::optional<T> relyOn(std::optional<T> known, const Tensor &x) {
  if (known)
    for (net::WeightOp weight : weightsBehind(x))
      weight->setAttr(kFixedAttribute, UnitAttr::get(weight.getContext()));
  return known;
}

std::optional<Array> tryEvaluate(const Tensor &x) { return relyOn(computeArray(x), x); }

std::optional<Shape> tryEvaluateSizes(const Tensor &x) { return relyOn(computeSizes(x), x); }

std::optional<Shape> tryEvaluateUntrained(const Tensor &x) {
  auto isTrained = [](net::WeightOp weight) {
    return rankOf(weight) > 0 && !weight.getUntrained();
  };
  std::optional<Shape> known = computeSizes(x);
  return known && llvm::none_of(weightsBehind(x), isTrained) ? relyOn(known, x) : std::nullopt;
}

/// Throws if `x` is constant, and so has no value only for its cost.
static void blameCost(const Tensor &x, const Twine &what) {
  if (!constantSourcesOf(x).empty())
    fail("{0} must be known when compiling, but that takes too long for a model of this size",
         what.str());
}

Array evaluate(const Tensor &x, const Twine &what) {
  if (std::optional<Array> array = tryEvaluate(x))
    return *array;
  blameCost(x, what);
  if (tryEvaluateSizes(x))
    fail("{0} must be known when compiling; give the inputs fixed sizes with --input", what.str());
  fail("{0} must be known when compiling, and cannot come from an input's values", what.str());
}

Shape evaluateSizes(const Tensor &x, const Twine &what) {
  if (std::optional<Shape> sizes = tryEvaluateSizes(x))
    return *sizes;
  if (elementsIn(x.value()) > kMaxKnownItems)
    fail("{0} must be a short list, but is {1}", what.str(), x.spec());
  if (!tryEvaluate(x))
    blameCost(x, what);
  fail("{0} must be whole numbers that follow from the inputs' sizes, not from their values",
       what.str());
}

} // namespace doppio
