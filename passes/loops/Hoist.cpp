#include "passes/loops/Hoist.h"

#include "ir/Symbols.h"
#include "ir/evaluator/Evaluator.h"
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

/// Whether the forms of its sizes alone show that the slice is in bounds.
static bool isPlainlyInside(SliceOp op) {
  for (auto [start, step, from, to] :
       llvm::zip(op.getStarts().getSizes(), op.getSteps(), shapeOf(op.getInput()), shapeOf(op))) {
    Size last = start + (to - 1) * step;
    if (from != to && !(from.isStatic() && provablyNonNegative(step > 0 ? start : last) &&
                        provablyNonNegative(from - 1 - (step > 0 ? last : start))))
      return false;
  }
  return true;
}

/// Whether `op` may be valid only because some turn runs: as a slice of the first row of a sequence
/// is, or whatever relies on a requirement in the body.
static bool needsATurn(Operation *op, bool followsRequirement) {
  if (followsRequirement && !isEvaluable(op))
    return true;
  if (auto gather = dyn_cast<GatherOp>(op))
    return boundsOf(shapeOf(gather.getInput())[gather.getAxis()]).low < 1;
  return isa<SliceOp>(op) && !isPlainlyInside(cast<SliceOp>(op));
}

/// Before the loop, requires the same if any turn runs. Work for all turns at once relies on it.
static void requireBefore(LoopOp loop, RequireOp op) {
  ArrayRef<Size> sides = op.getSides().getSizes();
  Shape weaker{compareSizes(op.getPredicate(), sides[0], sides[1]), min(loop.getMaxTurns(), 1)};
  OpBuilder builder(loop);
  RequireOp::create(builder, op.getLoc(), Predicate::Ge, SizesAttr::get(op.getContext(), weaker),
                    op.getMessage());
}

static void hoistInvariants(LoopOp loop) {
  llvm::StringSet<> inner = symbolsBoundWithin(loop);
  auto isInside = [&](Value value) { return value.getParentBlock() == loop.getBody(); };
  bool alwaysTurns = boundsOf(loop.getTurnsRun()).low > 0, followsRequirement = false;
  for (Operation &op : llvm::make_early_inc_range(*loop.getBody())) {
    if (!isa<Primitive, RequireOp>(op) || llvm::any_of(op.getOperands(), isInside) ||
        mentions(&op, inner))
      continue;
    if (auto requirement = dyn_cast<RequireOp>(op); requirement && !alwaysTurns) {
      followsRequirement = true;
      if (!loop.getTrips())
        requireBefore(loop, requirement);
    } else if (alwaysTurns || !needsATurn(&op, followsRequirement)) {
      op.moveBefore(loop);
    }
  }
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
    sinkSummedProducts(appendWrittenRows(loop));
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
