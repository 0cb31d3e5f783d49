#include "passes/carry/Append.h"

#include "passes/LongAxes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
namespace {

/// A value as another with its axes in some order.
struct View {
  Value source;
  /// For each axis of the value: the source's, or -1 if it has size 1.
  Ints axes;
};

} // namespace

/// For each axis of the result that is longer than 1: the operand's. Nothing if it is no view.
static std::optional<Ints> operandAxesOf(Operation *op, const SizeFacts &facts) {
  if (auto transpose = dyn_cast_or_null<TransposeOp>(op))
    return Ints(transpose.getPermutation());
  if (!isa_and_nonnull<ReshapeOp>(op))
    return std::nullopt;
  Shape from = facts.normal(op->getOperand(0)), to = facts.normal(op->getResult(0));
  Ints fromAxes = longAxesOf(from), toAxes = longAxesOf(to), axes(to.size(), -1);
  if (permute(from, fromAxes) != permute(to, toAxes))
    return std::nullopt;
  for (auto [axis, source] : llvm::zip(toAxes, fromAxes))
    axes[axis] = source;
  return axes;
}

static View viewOf(Value value, const SizeFacts &facts) {
  View view{value, Ints(rankOf(value), -1)};
  for (int64_t axis : longAxesOf(facts.normal(value)))
    view.axes[axis] = axis;
  while (std::optional<Ints> step = operandAxesOf(view.source.getDefiningOp(), facts)) {
    for (int64_t &axis : view.axes)
      axis = axis < 0 ? axis : (*step)[axis];
    view.source = view.source.getDefiningOp()->getOperand(0);
  }
  return view;
}

std::optional<Append> findAppend(Value input, Value result, const SizeFacts &facts) {
  View after = viewOf(result, facts);
  auto concat = after.source.getDefiningOp<ConcatOp>();
  if (!concat || !llvm::is_contained(after.axes, static_cast<int64_t>(concat.getAxis())))
    return std::nullopt;
  View before = viewOf(concat.getInputs().front(), facts);
  if (before.source != input)
    return std::nullopt;
  for (int64_t axis : axisRange(0, rankOf(result)))
    if (after.axes[axis] >= 0 && before.axes[after.axes[axis]] != axis)
      return std::nullopt;
  return Append{concat, before.axes};
}

Value appendInStoredOrder(Append append, Value stored) {
  int64_t growing = append.inputAxis();
  Ints order = axisRange(0, rankOf(append.concat));
  auto positionOf = [&](int64_t axis) {
    return append.inputAxes[axis] == growing ? INT64_MIN : append.inputAxes[axis];
  };
  llvm::stable_sort(order, [&](int64_t a, int64_t b) { return positionOf(a) < positionOf(b); });

  Builder builder(append.concat);
  TensorSpec first = specOf(append.concat.getInputs().front());
  first.shape = permute(first.shape, order);
  Tensors parts{builder.create("reshape", builder.wrap(stored), {}, first)};
  for (Value part : append.concat.getInputs().drop_front())
    parts.push_back(transpose(builder.wrap(part), order));
  Tensor joined = concat(parts, 0);
  append.concat.replaceAllUsesWith(
      withTypeOf(transpose(joined, invertPermutation(order)), append.concat).value());
  return joined.value();
}

} // namespace doppio
