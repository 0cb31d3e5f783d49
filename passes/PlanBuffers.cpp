#include "ir/Storage.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_PLANBUFFERS
#include "passes/Passes.h.inc"

namespace {

struct Buffer {
  OpResult value;
  /// A whole number of cache lines.
  Size bytes;
  /// The positions of the operation that writes it, and of the last that reads it.
  int64_t first, last;
  Size offset = 0;

  bool livesWith(const Buffer &other) const { return first <= other.last && other.first <= last; }
};

struct PlanBuffers : impl::PlanBuffersBase<PlanBuffers> {
  void runOnOperation() override;
};

} // namespace

static void copyThroughKernel(OpOperand &operand) {
  OpBuilder builder(operand.getOwner());
  Value value = operand.get();
  auto kernel = KernelOp::create(builder, value.getLoc(), value.getType(), value, nullptr);
  Block *body = builder.createBlock(&kernel.getRegion(), {}, value.getType(), value.getLoc());
  YieldOp::create(builder, value.getLoc(), body->getArguments());
  operand.set(kernel.getResult(0));
}

/// Makes each result of the entry the memory of a kernel's result of its own, and returns those.
/// A state's next value must not lie in another state either, since that may be written first.
static DenseSet<Value> separateResults(Block &block) {
  for (WriteOp write : block.getOps<WriteOp>())
    if (storageOf(write.getValue()).getDefiningOp<ReadOp>())
      copyThroughKernel(write.getValueMutable());
  DenseSet<Value> returned;
  for (OpOperand &operand : block.getTerminator()->getOpOperands()) {
    Value storage = storageOf(operand.get());
    if (!storage.getDefiningOp<KernelOp>() || returned.contains(storage))
      copyThroughKernel(operand);
    returned.insert(storageOf(operand.get()));
  }
  return returned;
}

static SmallVector<Buffer> findBuffers(Block &block, const DenseSet<Value> &returned) {
  constexpr int64_t kAlignment = 64;
  SmallVector<Buffer> buffers;
  DenseMap<Value, size_t> numbers;
  int64_t position = 0;
  for (Operation &op : block) {
    ++position;
    // State is written when all else has succeeded.
    int64_t readAt = isa<WriteOp>(op) ? INT64_MAX : position;
    for (Value operand : op.getOperands())
      if (auto found = numbers.find(storageOf(operand)); found != numbers.end())
        buffers[found->second].last = std::max(buffers[found->second].last, readAt);
    for (OpResult result : op.getResults())
      if (isa<KernelOp>(op) && !returned.contains(result)) {
        numbers[result] = buffers.size();
        buffers.push_back(
            {result, ceilDiv(specOf(result).bytes(), kAlignment) * kAlignment, position, position});
      }
  }
  return buffers;
}

/// The largest first, each at the lowest offset that is free for its lifetime. Returns the end.
static int64_t placeStatic(SmallVector<Buffer *> buffers) {
  llvm::stable_sort(buffers,
                    [](Buffer *a, Buffer *b) { return a->bytes.value() > b->bytes.value(); });
  std::vector<Buffer *> byOffset;
  int64_t end = 0;
  for (Buffer *buffer : buffers) {
    int64_t offset = 0, bytes = buffer->bytes.value();
    for (Buffer *other : byOffset) {
      if (offset + bytes <= other->offset.constantTerm())
        break;
      if (buffer->livesWith(*other))
        offset = std::max(offset, (other->offset + other->bytes).value());
    }
    buffer->offset = offset;
    byOffset.insert(
        llvm::partition_point(
            byOffset, [&](Buffer *other) { return other->offset.constantTerm() <= offset; }),
        buffer);
    end = std::max(end, offset + bytes);
  }
  return end;
}

/// Buffers whose sizes cannot be compared take turns in slots, each as large as its largest.
static Size placeDynamic(ArrayRef<Buffer *> buffers, Size end) {
  struct Slot {
    SmallVector<Buffer *> buffers;
    SmallVector<Size> sizes;
  };
  SmallVector<Slot> slots;
  for (Buffer *buffer : buffers) {
    auto misfit = [&](const Slot &slot) {
      if (slot.buffers.back()->livesWith(*buffer))
        return 2.0;
      double a = slot.sizes.back().estimate(), b = buffer->bytes.estimate();
      return std::abs(a - b) / std::max({std::abs(a) + std::abs(b), 1.0});
    };
    Slot *slot = llvm::min_element(
        slots, [&](const Slot &a, const Slot &b) { return misfit(a) < misfit(b); });
    if (slots.empty() || misfit(*slot) > 1)
      slot = &slots.emplace_back();
    slot->buffers.push_back(buffer);
    if (!llvm::is_contained(slot->sizes, buffer->bytes))
      slot->sizes.push_back(buffer->bytes);
  }
  for (const Slot &slot : slots) {
    for (Buffer *buffer : slot.buffers)
      buffer->offset = end;
    Size largest = slot.sizes.front();
    for (const Size &size : slot.sizes)
      largest = max(largest, size);
    end += largest;
  }
  return end;
}

static void planBuffers(func::FuncOp entry) {
  Block &block = entry.front();
  SmallVector<Buffer> buffers = findBuffers(block, separateResults(block));
  SmallVector<Buffer *> fixed, dynamic;
  for (Buffer &buffer : buffers)
    (buffer.bytes.isStatic() ? fixed : dynamic).push_back(&buffer);
  Size bytes = placeDynamic(dynamic, placeStatic(fixed));

  DenseMap<Value, Size> offsets;
  for (const Buffer &buffer : buffers)
    offsets[buffer.value] = buffer.offset;
  for (KernelOp kernel : block.getOps<KernelOp>())
    kernel.setOffsetsAttr(SizesAttr::get(
        entry.getContext(), llvm::map_to_vector(kernel.getResults(), [&](Value result) {
          return offsets.lookup_or(result, -1);
        })));
  entry->setAttr(kArenaAttribute, SizesAttr::get(entry.getContext(), bytes));
}

void PlanBuffers::runOnOperation() {
  if (failed(forEachEntry(getOperation(), planBuffers)))
    signalPassFailure();
}

} // namespace doppio
