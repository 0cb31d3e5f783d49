#include "passes/loops/Hoist.h"

#include "ir/Symbols.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/loops/Editing.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_HOIST
#define GEN_PASS_DEF_HOISTINVARIANTS
#include "passes/Passes.h.inc"

/// Enough rows for a product to run at full speed.
static constexpr int64_t kBlockTurns = 128;

/// Its bounds may hold only because some turn runs, as for the first row of a sequence.
static bool needsATurn(Operation *op, LoopOp loop) {
  if (!isa<SliceOp, GatherOp>(op) || boundsOf(loop.getTurnsRun()).low > 0)
    return false;
  Shape from = shapeOf(op->getOperand(0)), to = shapeOf(op->getResult(0));
  if (auto gather = dyn_cast<GatherOp>(op))
    return !from[gather.getAxis()].isStatic();
  return llvm::any_of(llvm::zip(from, to), [](auto sizes) {
    return !std::get<0>(sizes).isStatic() && std::get<0>(sizes) != std::get<1>(sizes);
  });
}

static void hoistInvariants(LoopOp loop) {
  llvm::StringSet<> inner = symbolsBoundWithin(loop);
  auto isInside = [&](Value value) { return value.getParentBlock() == loop.getBody(); };
  for (Operation &op : llvm::make_early_inc_range(*loop.getBody()))
    if (isa<Primitive, RequireOp>(op) && llvm::none_of(op.getOperands(), isInside) &&
        !mentions(&op, inner) && !needsATurn(&op, loop))
      op.moveBefore(loop);
}

/// Inner loops first.
static SmallVector<LoopOp> loopsIn(func::FuncOp entry) {
  SmallVector<LoopOp> loops;
  entry.walk([&](LoopOp loop) { loops.push_back(loop); });
  return loops;
}

static void hoist(func::FuncOp entry, bool inBlocks) {
  for (LoopOp loop : loopsIn(entry)) {
    hoistInvariants(loop);
    if (hasRowProducts(loop)) {
      // What is hoisted takes memory in proportion to the turns.
      if (inBlocks && isRegular(loop) && boundsOf(loop.getMaxTurns()).high > 2 * kBlockTurns &&
          !loop->getParentOfType<LoopOp>())
        loop = cutIntoBlocks(loop, kBlockTurns, /*recompute=*/false);
      hoistRowProducts(loop);
    }
    sinkSummedProducts(loop);
  }
}

namespace {
struct Hoist : impl::HoistBase<Hoist> {
  using HoistBase::HoistBase;
  void runOnOperation() override {
    auto hoistEntry = [&](func::FuncOp entry) {
      // A gradient saves something for each turn anyway.
      bool differentiates =
          entry.walk([](GradOp) { return WalkResult::interrupt(); }).wasInterrupted();
      hoist(entry, inBlocks && !differentiates);
    };
    if (failed(forEachEntry(getOperation(), hoistEntry)))
      signalPassFailure();
  }
};

struct HoistInvariants : impl::HoistInvariantsBase<HoistInvariants> {
  void runOnOperation() override {
    if (failed(forEachEntry(getOperation(), [](func::FuncOp entry) {
          llvm::for_each(loopsIn(entry), hoistInvariants);
        })))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
