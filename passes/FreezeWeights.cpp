#include "ir/Ops.h"
#include "passes/Passes.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_FREEZEWEIGHTS
#include "passes/Passes.h.inc"

namespace {
struct FreezeWeights : impl::FreezeWeightsBase<FreezeWeights> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](WeightOp weight) {
      rewriter.setInsertionPoint(weight);
      rewriter.replaceOpWithNewOp<ConstantOp>(weight, weight.getType(), weight.getValue());
    });
  }
};
} // namespace
} // namespace doppio
