#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/autodiff/Activity.h"
#include "passes/loops/Editing.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_CHECKPOINT
#include "passes/Passes.h.inc"

/// About the root of `count`, and at least 1. As an expression of `count` it needs no symbol
/// of its own, so the arena can be planned. One step of Newton's method from the best of three
/// guesses is within a factor of 2.2 of the root, from 16 to 2^24.
static Size blockTurns(const Size &count) {
  if (count.isStatic())
    return std::max<int64_t>(static_cast<int64_t>(std::ceil(std::sqrt(count.estimate()))), 1);
  auto newtonFrom = [&](int64_t guess) { return floorDiv(count, 2 * guess) + guess / 2; };
  return min(min(newtonFrom(8), newtonFrom(96)), newtonFrom(1024));
}

static void checkpoint(func::FuncOp entry, bool inBlocks) {
  SetVector<Operation *> loops;
  entry.walk([&](GradOp grad) {
    Activity activity(grad.getYs(), grad.getXs());
    for (LoopOp loop : grad->getBlock()->getOps<LoopOp>())
      if (llvm::any_of(loop.getResults(), [&](Value result) { return activity.contains(result); }))
        loops.insert(loop);
  });
  for (Operation *op : loops) {
    auto loop = cast<LoopOp>(op);
    if (inBlocks && isRegular(loop))
      cutIntoBlocks(loop, blockTurns(loop.getMaxTurns()), /*recompute=*/true);
    else
      loop.setRecompute(true);
  }
}

namespace {
struct Checkpoint : impl::CheckpointBase<Checkpoint> {
  using CheckpointBase::CheckpointBase;
  void runOnOperation() override {
    if (failed(
            forEachEntry(getOperation(), [&](func::FuncOp entry) { checkpoint(entry, inBlocks); })))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
