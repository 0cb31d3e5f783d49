#include "ir/Allowance.h"
#include "ir/builder/Training.h"
#include "passes/Passes.h"
#include "passes/autodiff/ReverseWalk.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_AUTODIFF
#include "passes/Passes.h.inc"

static void expand(GradOp grad) {
  // What earlier gradients have become is differentiated too, and has had no splits yet.
  Activity activity(grad.getYs(), grad.getXs());
  insertSplits(grad, activity);

  // Each order of derivative, and each loop around another, can double the operations.
  Builder builder(OpBuilder(grad, &Allowance::of(grad.getContext())), grad.getLoc());
  ReverseWalk walk(builder, activity);
  for (auto [y, seed] : llvm::zip(grad.getYs(), grad.getSeeds())) {
    // The walk replaces loops, and so must not hold on to a result of one.
    Tensor start = builder.wrap(seed);
    walk.add(y, seed.getDefiningOp<LoopOp>() ? variable(start) : start);
  }
  walk.runFrom(grad);
  builder.setLocation(grad.getLoc());
  for (auto [x, result] : llvm::zip(grad.getXs(), grad.getResults()))
    result.replaceAllUsesWith(walk.gradientOf(x).value());
  grad.erase();
}

namespace {
struct Autodiff : impl::AutodiffBase<Autodiff> {
  void runOnOperation() override {
    auto expandAll = [](func::FuncOp entry) {
      SmallVector<GradOp> grads;
      entry.walk([&](GradOp grad) { grads.push_back(grad); });
      llvm::for_each(grads, expand);
      entry.walk([](Operation *op) {
        if (!isa<VariableOp, NoDerivativeOp, CustomGradientOp>(op))
          return;
        op->replaceAllUsesWith(op->getOperands().take_front(op->getNumResults()));
        op->erase();
      });
    };
    if (failed(forEachEntry(getOperation(), expandAll)))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
