#include "passes/autodiff/Activity.h"

#include "ir/Error.h"
#include "ir/Locations.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// A value, or an operation that stands for all of its results. A gradient of thousands of weights
/// would otherwise join each of them to each of its results.
using Vertex = llvm::PointerUnion<Value, Operation *>;

/// What varies smoothly with this use.
static SmallVector<Vertex, 2> dependents(OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned number = use.getOperandNumber();
  if (auto custom = dyn_cast<CustomGradientOp>(isa<YieldOp>(op) ? op->getParentOp() : op);
      custom && (op != custom || number < custom.getNumResults()))
    return {};
  if (isa<YieldOp, LoopOp>(op)) {
    Operation *owner = isa<YieldOp>(op) ? op->getParentOp() : op;
    auto loop = dyn_cast<LoopOp>(owner);
    if (loop && number < loop.getNumCarried())
      return {Value(loop.getResult(number)), Value(loop.getBody()->getArgument(number))};
    return {Value(owner->getResult(number))};
  }
  bool onlyChooses = isa<StopGradientOp, CompareOp, ArgsortOp, IfOp>(op) ||
                     (isa<SelectOp>(op) && number == 0) ||
                     (isa<GatherOp, ScatterOp>(op) && number == 1);
  bool rounds =
      isa<ConvertOp>(op) && isFloat(elementOf(use.get())) && !isFloat(elementOf(op->getResult(0)));
  if (onlyChooses || rounds)
    return {};
  return {op->getNumResults() == 1 ? Vertex(Value(op->getResult(0))) : op};
}

Activity::Activity(ValueRange ys, ValueRange xs) {
  // For all that depends on `xs`: through what it does.
  DenseMap<Vertex, SmallVector<Vertex, 2>> sources;
  SmallVector<Vertex> pending;
  for (Value x : xs)
    if (sources.try_emplace(x).second)
      pending.push_back(x);
  while (!pending.empty()) {
    Vertex vertex = pending.pop_back_val();
    auto reach = [&](Vertex dependent) {
      auto [entry, isNew] = sources.try_emplace(dependent);
      entry->second.push_back(vertex);
      if (isNew)
        pending.push_back(dependent);
    };
    if (auto *op = dyn_cast<Operation *>(vertex))
      for (Value result : op->getResults())
        reach(result);
    else
      for (OpOperand &use : cast<Value>(vertex).getUses())
        llvm::for_each(dependents(use), reach);
  }

  llvm::append_range(pending, ys);
  while (!pending.empty()) {
    auto found = sources.find(pending.pop_back_val());
    if (found == sources.end())
      continue;
    if (auto value = dyn_cast<Value>(found->first)) {
      if (value.getDefiningOp<NoDerivativeOp>())
        fail("{0}",
             withNode(value.getLoc(), "it has no derivative, but a gradient must flow through it"));
      active.insert(value);
    }
    pending.append(found->second);
    sources.erase(found);
  }
}

bool Activity::isActiveUse(OpOperand &use) const {
  auto isActive = [&](Value x) { return contains(x); };
  return contains(use.get()) && llvm::any_of(dependents(use), [&](Vertex vertex) {
           auto *op = dyn_cast<Operation *>(vertex);
           return op ? llvm::any_of(op->getResults(), isActive) : isActive(cast<Value>(vertex));
         });
}

SmallVector<Value> Activity::capturedBy(Operation *op) const {
  SetVector<Value> captured;
  op->walk([&](Operation *inner) {
    for (OpOperand &use : inner->getOpOperands())
      if (inner != op && isActiveUse(use) &&
          !op->isAncestor(use.get().getParentBlock()->getParentOp()))
        captured.insert(use.get());
  });
  return SmallVector<Value>(captured.getArrayRef());
}

bool Activity::crossesGradient() const {
  return llvm::any_of(active, [](Value value) { return value.getDefiningOp<GradOp>(); });
}

void Activity::replace(Value from, Value to) {
  if (active.erase(from))
    active.insert(to);
}

} // namespace doppio
