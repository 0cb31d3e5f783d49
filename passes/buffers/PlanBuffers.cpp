#include "ir/Storage.h"
#include "ir/Symbols.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/buffers/Destinations.h"
#include "passes/buffers/Placement.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_PLANBUFFERS
#include "passes/Passes.h.inc"

namespace {

struct Buffer : Tenant {
  OpResult value;
  bool needsSlot;
};

struct PlanBuffers : impl::PlanBuffersBase<PlanBuffers> {
  void runOnOperation() override;
};

} // namespace

/// In whole cache lines, or nothing if only the call can tell.
static std::optional<Size> bytesToPlan(OpResult value, const llvm::StringSet<> &inner) {
  constexpr int64_t kAlignment = 64;
  Size bytes = bytesOf(elementOf(value));
  for (const Size &size : shapeOf(value)) {
    std::optional<Size> bound = upperBound(size, inner);
    if (!bound)
      return std::nullopt;
    // In a region that does not run, nothing has required the size to make sense.
    bytes *= isa<func::FuncOp>(value.getOwner()->getParentOp()) ? *bound : max(*bound, 0);
  }
  return ceilDiv(bytes, kAlignment) * kAlignment;
}

static bool ownsMemory(Operation *op) {
  return isa<KernelOp, IfOp, LoopOp, AllReduceOp, CallOp>(op);
}

static SmallVector<Buffer> findBuffers(func::FuncOp entry, const DenseSet<Value> &placed) {
  // The positions of each operation and of the last one inside it.
  DenseMap<Operation *, std::pair<int64_t, int64_t>> spans;
  int64_t position = 0;
  entry.walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      spans[op].first = ++position;
    spans[op].second = position;
  });

  llvm::StringSet<> inner = symbolsBoundWithin(entry);
  SmallVector<Buffer> buffers;
  DenseMap<Value, size_t> numbers;
  entry.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (Value operand : op->getOperands()) {
      auto found = numbers.find(storageOf(operand));
      if (found == numbers.end())
        continue;
      // State is written when all else has succeeded, and a loop reads what it uses in every turn.
      Operation *reader = found->first.getParentBlock()->findAncestorOpInBlock(*op);
      int64_t &last = buffers[found->second].last;
      last = std::max(last, isa<WriteOp>(op) ? INT64_MAX : spans.at(reader).second);
    }
    for (OpResult result : op->getResults())
      if (ownsMemory(op) && !placed.contains(result)) {
        numbers[result] = buffers.size();
        std::optional<Size> bytes = bytesToPlan(result, inner);
        buffers.push_back(
            {{bytes.value_or(0), spans.at(op).first, spans.at(op).second}, result, !bytes});
      }
  });
  return buffers;
}

static void giveArena(Operation *owner, ArrayRef<Tenant *> tenants) {
  owner->setAttr(kArenaAttribute, SizesAttr::get(owner->getContext(), placeInArena(tenants)));
}

/// Threads share the instance's slots and its callbacks, and each has one arena. A loop that needs
/// more in a turn takes its turns in order.
static void keepSafeLoopsParallel(func::FuncOp entry, ArrayRef<Buffer> buffers) {
  auto serialize = [](Operation *op) {
    while (LoopOp loop = parallelLoopAround(op))
      loop.setParallel(false);
  };
  for (const Buffer &buffer : buffers)
    if (buffer.needsSlot)
      serialize(buffer.value.getOwner());
  entry.walk([&](Operation *op) {
    if (isa<AllReduceOp, CallOp>(op) || (isa<LoopOp>(op) && cast<LoopOp>(op).getParallel()))
      serialize(op);
  });
}

static void planBuffers(func::FuncOp entry) {
  SmallVector<Buffer> buffers = findBuffers(entry, assignDestinations(entry));
  keepSafeLoopsParallel(entry, buffers);
  SmallVector<Tenant *> late;
  DenseMap<Operation *, SmallVector<Tenant *>> byLoop;
  for (Buffer &buffer : buffers)
    (buffer.needsSlot ? late : byLoop[parallelLoopAround(buffer.value.getOwner())])
        .push_back(&buffer);
  placeInSlots(late);
  giveArena(entry, byLoop[nullptr]);
  entry.walk([&](LoopOp loop) {
    if (loop.getParallel())
      giveArena(loop, byLoop[loop]);
  });

  DenseMap<Value, Size> offsets;
  for (const Buffer &buffer : buffers)
    offsets[buffer.value] = buffer.offset;
  entry.walk([&](Operation *op) {
    if (ownsMemory(op))
      op->setAttr("offsets",
                  SizesAttr::get(entry.getContext(),
                                 llvm::map_to_vector(op->getResults(), [&](Value result) {
                                   return offsets.lookup_or(result, kAtDestination);
                                 })));
  });
}

void PlanBuffers::runOnOperation() {
  if (failed(forEachEntry(getOperation(), planBuffers)))
    signalPassFailure();
}

} // namespace doppio
