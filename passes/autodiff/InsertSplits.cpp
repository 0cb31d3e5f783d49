#include "ir/Locations.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/autodiff/Activity.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_INSERTSPLITS
#include "passes/Passes.h.inc"

/// What the model calls the value, as far as that is known.
static std::string nameOf(Value value, SymbolTableCollection &symbols) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto entry = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
    auto name = entry ? entry.getArgAttrOfType<StringAttr>(argument.getArgNumber(), kNameAttribute)
                      : nullptr;
    return name ? name.str() : "arg" + std::to_string(argument.getArgNumber());
  }
  Operation *op = value.getDefiningOp();
  if (isa<VariableOp>(op))
    return nameOf(op->getOperand(0), symbols);
  if (auto read = dyn_cast<ReadOp>(op))
    return symbols.lookupNearestSymbolFrom<StateOp>(op, read.getStateAttr()).getName().str();
  if (isa<WeightOp, SplitOp>(op))
    return op->getAttrOfType<StringAttr>("name").str();
  auto node = op->getLoc()->findInstanceOf<NameLoc>();
  return node ? node.getName().str() : op->getName().stripDialect().str();
}

/// Splits the values that `block` uses, up to `end`. All uses inside one branch or loop count as
/// one here, and are split inside it.
static void splitIn(Block &block, GradOp end, Activity &activity, SymbolTableCollection &symbols) {
  using Uses = SmallVector<OpOperand *, 1>;
  llvm::MapVector<Value, SmallVector<Uses, 1>> groups;
  for (Operation &op : block) {
    if (&op == end) {
      for (OpOperand &y : end.getYsMutable())
        if (activity.contains(y.get()))
          groups[y.get()].push_back({&y});
      break;
    }
    llvm::MapVector<Value, Uses> captured;
    op.walk([&](Operation *user) {
      for (OpOperand &use : user->getOpOperands()) {
        if (!activity.isActiveUse(use))
          continue;
        if (user == &op)
          groups[use.get()].push_back({&use});
        else if (!op.isAncestor(use.get().getParentBlock()->getParentOp()))
          captured[use.get()].push_back(&use);
      }
    });
    for (auto &[value, uses] : captured)
      groups[value].push_back(uses);
  }

  for (auto &[value, uses] : groups) {
    if (uses.size() < 2)
      continue;
    OpBuilder builder(block.findAncestorOpInBlock(*uses.front().front()->getOwner()));
    // The sum of the gradients of an input or a weight is put down to its first reader.
    Location location = nodesOf(value.getLoc()).empty() ? uses.front().front()->getOwner()->getLoc()
                                                        : value.getLoc();
    auto split = SplitOp::create(builder, location, SmallVector<Type>(uses.size(), value.getType()),
                                 value, nameOf(value, symbols));
    for (auto [copy, group] : llvm::zip(split.getResults(), uses)) {
      activity.insert(copy);
      for (OpOperand *use : group)
        use->set(copy);
    }
  }
  for (Operation &op : llvm::make_range(block.begin(), end ? Block::iterator(end) : block.end()))
    for (Region &region : op.getRegions())
      splitIn(region.front(), nullptr, activity, symbols);
}

void insertSplits(GradOp grad, Activity &activity) {
  SymbolTableCollection symbols;
  splitIn(*grad->getBlock(), grad, activity, symbols);
}

namespace {
struct InsertSplits : impl::InsertSplitsBase<InsertSplits> {
  void runOnOperation() override {
    auto splitEntry = [](func::FuncOp entry) {
      entry.walk([](GradOp grad) {
        Activity activity(grad.getYs(), grad.getXs());
        if (!activity.crossesGradient())
          insertSplits(grad, activity);
      });
    };
    if (failed(forEachEntry(getOperation(), splitEntry)))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
