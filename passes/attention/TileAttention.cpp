#include "ir/Gpu.h"
#include "ir/Locations.h"
#include "ir/Tiling.h"
#include "ir/builder/Control.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/Rewriting.h"
#include "passes/attention/Tiler.h"
#include "passes/simplify/DeadCode.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_TILEATTENTION
#include "passes/Passes.h.inc"

/// Whole register tiles of any height, and few enough that their scores stay in the cache.
static constexpr int64_t kBlockQueries = 48;
static constexpr int64_t kMaxSingleBlock = 64;

/// One head's matrix of each sink, a block of queries at a time.
static Tensors attendInBlocks(Builder &builder, const Scores &scores, ArrayRef<Sink> sinks,
                              const Size &head) {
  Tensors totals;
  for (const Sink &sink : sinks)
    if (sink.sumsQueries)
      totals.push_back(builder.full(ArrayRef(shapeOf(sink.op->getResult(0))).take_back(2), 0,
                                    computeElement(elementOf(sink.op->getResult(0)))));
  auto block = [&](const Size &turn, ArrayRef<Tensor> before) {
    Size first = turn * kBlockQueries;
    bool areWhole = scores.queries.isStatic() && mod(scores.queries, kBlockQueries) == 0;
    Size count = areWhole ? kBlockQueries : min(kBlockQueries, scores.queries - first);
    builder.assumeAtLeast(count, 0);
    Tiler tiler(builder, scores, head, first, count);
    LoopValues next;
    for (const Sink &sink : sinks) {
      Tensor part = tiler.partOf(sink);
      if (sink.sumsQueries) {
        const Tensor &total = before.consume_front();
        next.carried.push_back(total + convert(part, total.element()));
      } else {
        next.appended.push_back(part);
        next.lengths.push_back(scores.queries);
      }
    }
    return next;
  };
  // With a turn that is sure to run, the keys and the values are packed before the loop.
  LoopValues all =
      loop(builder, {.count = max(ceilDiv(scores.queries, kBlockQueries), 1)}, totals, block);
  ArrayRef<Tensor> carried = all.carried, appended = all.appended;
  return llvm::map_to_vector<2>(sinks, [&](const Sink &sink) {
    return convert((sink.sumsQueries ? carried : appended).consume_front(),
                   elementOf(sink.op->getResult(0)));
  });
}

/// `queries` equals the scores' own, and may have a lower bound.
static Tensors attend(Builder &builder, const Scores &scores, ArrayRef<Sink> sinks,
                      const Size &queries) {
  auto perHead = [&](const Size &head, ArrayRef<Tensor>) -> LoopValues {
    if (boundsOf(queries).high > kMaxSingleBlock)
      return {.appended = attendInBlocks(builder, scores, sinks, head)};
    Tiler tiler(builder, scores, head, 0, queries);
    return {.appended = llvm::map_to_vector<2>(
                sinks, [&](const Sink &sink) { return tiler.partOf(sink); })};
  };
  Tensors results = loop(builder, {.count = scores.heads, .parallel = true}, {}, perHead).appended;
  for (auto [result, sink] : llvm::zip(results, sinks))
    result = withTypeOf(result, sink.op->getResult(0));
  return results;
}

static void tileGroup(SoftmaxOp softmax, const Scores &scores, ArrayRef<Sink> sinks) {
  Builder builder(sinks.front().op);
  auto locations = llvm::map_to_vector(sinks, [](Sink sink) { return sink.op.getLoc(); });
  locations.push_back(inPhase(softmax.getLoc(), phaseOf(builder.location())));
  builder.setLocation(mergeLocations(builder.context(), locations));
  auto many = [&] { return attend(builder, scores, sinks, scores.queries); };
  auto few = [&] {
    return attend(builder, scores, sinks, min(scores.queries, Tiler::kFewQueries));
  };
  // A decoder takes its prompt at once, and then a token at a time.
  bool mayDecode =
      scores.sinks.size() == 1 && scores.queries != scores.keys && !scores.queries.isStatic();
  Tensors results =
      mayDecode ? branch(builder.scalar(scores.queries) <= Tiler::kFewQueries, few, many) : many();
  for (auto [result, sink] : llvm::zip(results, sinks))
    sink.op->getResult(0).replaceAllUsesWith(result.value());
}

static void tileAttention(func::FuncOp entry) {
  SmallVector<SoftmaxOp> softmaxes;
  entry.walk([&](SoftmaxOp op) { softmaxes.push_back(op); });
  DenseSet<Value> done;
  for (SoftmaxOp softmax : softmaxes) {
    std::optional<Scores> scores = done.contains(softmax) ? std::nullopt : findScores(softmax);
    if (!scores)
      continue;
    remarkPassed(Decision::Attention, softmax,
                 "{0} heads of {1} queries by {2} keys run in a parallel loop", scores->heads,
                 scores->queries, scores->keys);
    for (ArrayRef<Sink> sinks = scores->sinks; !sinks.empty();)
      tileGroup(softmax, *scores, takeGroup(sinks));
    done.insert_range(scores->values);
  }
  eliminateDeadCode(entry);
}

namespace {
struct TileAttention : impl::TileAttentionBase<TileAttention> {
  void runOnOperation() override {
    if (isForGpu(getOperation()))
      getOperation().walk([](SoftmaxOp op) {
        remarkMissed(Decision::Attention, op, "a GPU does all heads at once");
      });
    else if (failed(forEachEntry(getOperation(), tileAttention)))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
