#include "passes/autodiff/ReverseWalk.h"

#include "ir/Allowance.h"
#include "ir/Error.h"
#include "ir/Locations.h"
#include "ir/Symbols.h"
#include "passes/autodiff/rules/Derivatives.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

void ReverseWalk::add(Value value, const Tensor &gradient) {
  if (!gradient || !activity.contains(value))
    return;
  Tensor typed = withTypeOf(gradient, value), &total = gradients[value];
  total = total ? total + typed : typed;
}

Tensor ReverseWalk::gradientOf(Value value) const {
  Tensor gradient = find(value);
  return gradient ? gradient : builder.full(shapeOf(value), 0, elementOf(value));
}

/// As in Caffe2, the first part to be computed has the gradient's own name.
void ReverseWalk::sumUses(SplitOp split) {
  std::string name = split.getName().str() + "_grad";
  Tensors parts;
  SmallVector<Attribute> names;
  for (Value use : llvm::reverse(split.getResults()))
    if (Tensor part = find(use)) {
      names.push_back(builder.opBuilder().getStringAttr(
          parts.empty() ? name : "_" + name + "_autosplit_" + std::to_string(parts.size() - 1)));
      parts.push_back(part);
    }
  if (parts.size() == 1)
    return add(split.getInput(), parts.front());
  add(split.getInput(), builder.wrap(SumOp::create(builder.opBuilder(), builder.location(),
                                                   split.getInput().getType(), valuesOf(parts),
                                                   name, builder.opBuilder().getArrayAttr(names))));
}

/// Where the region reads the values, its copy reads the results, so that a second derivative
/// follows the custom gradient too.
void ReverseWalk::applyCustom(CustomGradientOp op) {
  op.getBody()->walk(
      [](Operation *inner) { inner->setLoc(inPhase(inner->getLoc(), Phase::Backward)); });
  Cloner cloner;
  for (auto [value, result, seed] :
       llvm::zip(op.getValues(), op.getResults(), op.getBody()->getArguments())) {
    cloner.values.map(seed, gradientOf(result).value());
    if (!llvm::is_contained(op.getSources(), value))
      cloner.values.map(value, result);
  }
  for (auto [source, gradient] :
       llvm::zip(op.getSources(), cloner.inlineBlock(builder.opBuilder(), *op.getBody())))
    add(source, builder.wrap(gradient));
}

void ReverseWalk::visit(Operation *op) {
  if (llvm::none_of(op->getResults(), [&](Value result) { return bool(find(result)); }))
    return;
  Allowance::of(op->getContext()).spendOperations(0);
  builder.setLocation(inPhase(op->getLoc(), Phase::Backward));
  if (auto split = dyn_cast<SplitOp>(op))
    return sumUses(split);
  if (auto custom = dyn_cast<CustomGradientOp>(op))
    return applyCustom(custom);
  if (auto branch = dyn_cast<IfOp>(op))
    return differentiateIf(*this, branch);
  if (auto loop = dyn_cast<LoopOp>(op))
    return differentiateLoop(*this, loop);
  for (OpOperand &operand : op->getOpOperands()) {
    if (!activity.isActiveUse(operand))
      continue;
    Derivatives::Rule rule = Derivatives::all().find(op);
    if (!rule)
      fail("{0}",
           withNode(op->getLoc(), op->getName().getStringRef().str() + " has no derivative"));
    add(operand.get(), rule({op, operand.getOperandNumber(), find(op->getResult(0))}));
  }
}

void ReverseWalk::runFrom(Operation *end) {
  auto ops = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_range(end->getBlock()->begin(), end->getIterator())));
  for (Operation *op : llvm::reverse(ops))
    visit(op);
}

} // namespace doppio
