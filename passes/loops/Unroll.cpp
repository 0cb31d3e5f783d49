#include "ir/Error.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/loops/Editing.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_UNROLL
#include "passes/Passes.h.inc"

/// A turn costs a few calls and the copying of what it carries, which is little beside any kernel.
/// So by default a loop is unrolled only where the copies add almost nothing to the compile time.
static constexpr int64_t kAutomaticOperations = 96;
/// That the copies of all of an entry's loops may have.
static constexpr int64_t kMaxOperations = 2'000'000;

static int64_t operationsIn(LoopOp loop) {
  int64_t count = 0;
  loop.getBody()->walk([&](Operation *) { ++count; });
  return count;
}

/// Runs `steps` one after another, and joins what they append in the order of their turns.
static LoopValues chain(LoopOp loop, ArrayRef<Tensor> carried, int64_t steps,
                        function_ref<LoopValues(int64_t, ArrayRef<Tensor>)> step) {
  LoopValues result{Tensors(carried)};
  std::vector<Tensors> pieces(loop.getNumResults() - carried.size(), Tensors(steps));
  for (int64_t done = 0; done < steps; ++done) {
    int64_t number = loop.getReversed() ? steps - 1 - done : done;
    LoopValues next = step(number, result.carried);
    result.carried = next.carried;
    for (auto [list, piece] : llvm::zip(pieces, next.appended))
      list[number] = piece;
  }
  for (const Tensors &list : pieces)
    result.appended.push_back(concat(list, 0));
  return result;
}

static void unroll(LoopOp original, int64_t factor) {
  Builder builder(original);
  Size count = original.getMaxTurns(), groups = floorDiv(count, factor),
       rest = count - groups * factor;
  auto turns = [&](const Size &first, int64_t number, ArrayRef<Tensor> carried) {
    return chain(original, carried, number, [&](int64_t i, ArrayRef<Tensor> state) {
      return copyTurn(builder, original, first + i, state);
    });
  };
  auto repeat = [&](const Size &times, const Size &first, int64_t each, ArrayRef<Tensor> carried) {
    if (times == 1)
      return turns(first, each, carried);
    return loop(builder, {.count = times, .reversed = original.getReversed()}, carried,
                [&](const Size &i, ArrayRef<Tensor> state) {
                  return turns(first + i * each, each, state);
                });
  };
  auto part = [&](int64_t number, ArrayRef<Tensor> carried) {
    return number == 0 ? repeat(groups, 0, factor, carried)
                       : repeat(rest, groups * factor, 1, carried);
  };
  replaceLoop(original,
              chain(original, builder.wrapAll(original.getInitial()), rest == 0 ? 1 : 2, part));
}

/// 0 leaves the loop as it is.
static int64_t chooseFactor(LoopOp loop, StringRef mode) {
  Size count = loop.getMaxTurns();
  int64_t whole = count.isStatic() ? count.value() : 0, factor = 0;
  if (mode == "full")
    return whole;
  if (mode == "auto")
    return whole == 1 || whole <= kAutomaticOperations / operationsIn(loop) ? whole : 0;
  if (mode != "none" && (mode.getAsInteger(10, factor) || factor < 1))
    fail("unroll must be auto, none, full or a positive number, not '{0}'", mode);
  // Unrolling around an inner loop would multiply the code, and fuse nothing.
  if (factor < 2 || !loop.getBody()->getOps<LoopOp>().empty())
    return 0;
  return count.isStatic() ? std::min(factor, whole) : factor;
}

/// How many operations unrolling the loops in `op`, and `op` itself, would add.
static double growthOf(Operation *op, StringRef mode) {
  double growth = 0;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      growth += growthOf(&inner, mode);
  auto loop = dyn_cast<LoopOp>(op);
  int64_t factor = loop ? chooseFactor(loop, mode) : 0;
  if (factor == 0 || !isRegular(loop))
    return growth;
  return growth +
         static_cast<double>(factor - 1) * (static_cast<double>(operationsIn(loop)) + growth);
}

namespace {
struct Unroll : impl::UnrollBase<Unroll> {
  using UnrollBase::UnrollBase;
  void runOnOperation() override {
    auto unrollAll = [&](func::FuncOp entry) {
      // A copy of a turn may give an inner loop a known length, so `full` goes on until none is
      // left.
      double growth = 0;
      for (bool changed = true; std::exchange(changed, false);) {
        growth += mode == "auto" ? 0 : growthOf(entry, mode);
        if (growth > kMaxOperations)
          fail("unrolling would make too much code, more than {0:N} operations; choose a smaller "
               "--unroll",
               kMaxOperations);
        SmallVector<LoopOp> loops;
        entry.walk([&](LoopOp loop) { loops.push_back(loop); });
        for (LoopOp loop : loops)
          if (int64_t factor = chooseFactor(loop, mode); factor > 0 && isRegular(loop)) {
            unroll(loop, factor);
            changed = mode == "full";
          }
      }
    };
    if (failed(forEachEntry(getOperation(), unrollAll)))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
