#include "ir/Storage.h"
#include "ir/Symbols.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/simplify/DeadCode.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_PRUNE
#include "passes/Passes.h.inc"

static void forwardInvariants(LoopOp loop) {
  for (auto [initial, argument, next, result] :
       llvm::zip(loop.getInitial(), loop.getBody()->getArguments(), loop.getYield()->getOperands(),
                 loop.getResults()))
    if ((next == argument || next == initial) && argument.getType() == initial.getType()) {
      argument.replaceAllUsesWith(initial);
      result.replaceAllUsesWith(initial);
    }
}

/// The tensor from outside the loop of which each turn takes its own row as `piece`, if any.
static Value sequenceBehind(LoopOp loop, Value piece) {
  auto row = piece.getDefiningOp<SliceOp>();
  if (!row || row->getBlock() != loop.getBody() ||
      row.getInput().getParentBlock() == loop.getBody() || rankOf(row) == 0)
    return nullptr;
  Shape starts(rankOf(row), 0), shape = shapeOf(row.getInput());
  starts.front() = loop.getTurnSize();
  bool hasAllTurns = std::exchange(shape.front(), 1) == loop.getTurnsRun();
  return hasAllTurns && shape == shapeOf(row) && row.getStarts().getSizes() == ArrayRef(starts)
             ? row.getInput()
             : nullptr;
}

/// What is appended twice is joined once, and the rows of a sequence are not joined again.
static void mergePieces(LoopOp loop) {
  llvm::StringSet<> inner = symbolsBoundWithin(loop);
  DenseMap<std::pair<Value, Type>, Value> joined;
  for (auto [piece, result] : llvm::drop_begin(
           llvm::zip(loop.getYield()->getOperands(), loop.getResults()), loop.getNumCarried())) {
    // Pieces of one length have the same bytes in any shape.
    bool isEven = !mentions(shapeOf(piece), inner) && !mentions(shapeOf(storageOf(piece)), inner);
    Value source = isEven ? storageOf(piece) : piece, sequence = sequenceBehind(loop, source);
    Value same = joined
                     .try_emplace({source, isEven ? Type() : result.getType()},
                                  sequence && isEven ? sequence : result)
                     .first->second;
    if (same == result || result.use_empty())
      continue;
    Builder builder(loop->getNextNode());
    builder.setLocation(loop.getLoc());
    result.replaceAllUsesWith(withTypeOf(builder.wrap(same), result).value());
  }
}

static void inlineKnownSide(IfOp op) {
  std::optional<double> condition = splatOf(op.getCondition());
  if (!condition || !op.getSymbols().empty())
    return;
  Block &side = op->getRegion(*condition != 0 ? 0 : 1).front();
  op->replaceAllUsesWith(side.getTerminator()->getOperands());
  op->getBlock()->getOperations().splice(op->getIterator(), side.getOperations(), side.begin(),
                                         std::prev(side.end()));
  op.erase();
}

/// Once the gradients are taken, splits and sums are plain values and additions.
static void dissolve(Operation *op) {
  Builder builder(op);
  Tensor total = builder.wrap(op->getOperand(0));
  for (Value part : op->getOperands().drop_front())
    total = total + builder.wrap(part);
  for (Value result : op->getResults())
    result.replaceAllUsesWith(total.value());
}

static void prune(func::FuncOp entry) {
  entry.walk([](Operation *op) {
    if (isa<SplitOp, SumOp>(op))
      return dissolve(op);
    if (auto branch = dyn_cast<IfOp>(op))
      return inlineKnownSide(branch);
    if (auto loop = dyn_cast<LoopOp>(op)) {
      forwardInvariants(loop);
      return mergePieces(loop);
    }
    auto write = dyn_cast<WriteOp>(op);
    auto read = write ? write.getValue().getDefiningOp<ReadOp>() : nullptr;
    if (read && read.getState() == write.getState())
      write.erase();
  });
  eliminateDeadCode(entry);
}

namespace {
struct Prune : impl::PruneBase<Prune> {
  void runOnOperation() override {
    if (failed(forEachEntry(getOperation(), prune)))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
