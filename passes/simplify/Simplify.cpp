#include "passes/Passes.h"
#include "passes/simplify/Rules.h"

namespace doppio {
#define GEN_PASS_DEF_SIMPLIFY
#include "passes/Passes.h.inc"

namespace {
struct Simplify : impl::SimplifyBase<Simplify> {
  void runOnOperation() override {
    Rules rules;
    addArithmeticRules(rules);
    addLinearRules(rules);
    addMovementRules(rules);
    if (failed(rules.apply(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
