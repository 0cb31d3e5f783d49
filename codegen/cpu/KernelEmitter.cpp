#include "codegen/cpu/KernelEmitter.h"

#include "codegen/element/Anchor.h"
#include "codegen/element/Arithmetic.h"
#include "codegen/host/KernelCache.h"
#include "ir/Error.h"
#include "ir/Tiling.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

KernelEmitter::KernelEmitter(Functions &functions, KernelOp kernel, CpuAttr target)
    : functions(functions), kernel(kernel), target(target) {
  bool hasDoubles = false;
  for (Operation &op : *kernel.getBody())
    hasDoubles |=
        llvm::any_of(op.getOperands(), [](Value x) { return elementOf(x) == Element::F64; });
  registerLanes = lanesOf(target, hasDoubles ? Element::F64 : Element::F32);
  for (Operation &op : *kernel.getBody()) {
    constexpr double kBranches = 9;
    auto pad = dyn_cast<PadOp>(op);
    if (isElementwise(&op))
      epilogueCost += costOfElementwise(&op);
    else if (isa<GatherOp, SizesOp>(op) || (pad && !isa<ConvOp>(*pad->user_begin())))
      epilogueCost += kBranches;
  }
}

void KernelEmitter::epilogueLoop(Nest &nest, const Size &extent,
                                 function_ref<void(const Size &)> body) const {
  bool isChain = epilogueCost >= 24 && epilogueCost <= 150;
  nest.vectorLoop(extent, isChain ? 2 * lanes() : lanes(), lanes(), body);
}

void KernelEmitter::addLaunch(ArrayRef<Size> tasks, const Size &elements, const Size &cycles,
                              function_ref<void(Task &)> body) {
  addGroupedLaunch(tasks, 1, elements, cycles, [&](Task &task, const Size &) { body(task); });
}

void KernelEmitter::addGroupedLaunch(ArrayRef<Size> tasks, int64_t group, const Size &elements,
                                     const Size &cycles,
                                     function_ref<void(Task &, const Size &)> body) {
  if (elements == 0)
    return;
  Type integer = IntegerType::get(kernel.getContext(), 64);
  func::FuncOp function = functions.add(
      nameOf(kernel), {pointerType(kernel.getContext()), integer, integer}, {}, kernel.getLoc());
  Value table = function.getArgument(0);
  int64_t numInputs = kernel.getBody()->getNumArguments(), next = 0;
  auto nest = std::make_unique<Nest>(
      &function.front(), function.getLoc(), [&](Nest &nest, StringRef number) {
        return load(nest, {table, Element::I64},
                    numInputs + kernel.getNumResults() + symbolNumber(number));
      });

  Values inputs;
  SmallVector<Buffer> results;
  while (next < numInputs)
    inputs.push_back(loadPointer(*nest, table, next++));
  for (Value result : kernel.getResults())
    results.push_back({loadPointer(*nest, table, next++), elementOf(result)});
  ElementEmitter emitter(*nest, inputs, lanes());

  Value begin = function.getArgument(1), end = function.getArgument(2);
  auto taskAt = [&](const Size &number) {
    Task task{*nest, emitter, results, delinearize(number, tasks)};
    for (auto [position, extent] : llvm::zip(task.index, tasks))
      position = extent == 1 ? 0 : nest->bind(nest->evaluate(position), extent);
    return task;
  };
  if (group == 1)
    nest->loop(begin, end, product(tasks), [&](const Size &number) {
      nest->guard([&] {
        Task task = taskAt(number);
        body(task, 1);
      });
    });
  else
    nest->repeat(
        begin,
        [&](ValueRange first) {
          return nest->create<arith::CmpIOp>(arith::CmpIPredicate::slt, first.front(), end);
        },
        [&](ValueRange first) {
          Size number = nest->bind(first.front(), product(tasks));
          Task task = taskAt(number);
          Size left =
              min(nest->bind(end, product(tasks) + 1) - number, tasks.back() - task.index.back());
          Size count = nest->bind(nest->evaluate(min(left, group)), group + 1);
          body(task, count);
          return Values{nest->evaluate(number + count)};
        });
  nest->create<func::ReturnOp>();
  // A launch of a concat reads few of the kernel's inputs.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (op.getNumRegions() == 0 && isOpTriviallyDead(&op))
      op.erase();
  launches.push_back({function, product(tasks) * min(elements, 1), cycles, group});
}

void KernelEmitter::finish(Task &task, Value anchor, ArrayRef<Size> index, Value element) {
  Shape at = reshapeIndex(index, shapeOf(anchor), shapeOf(yielded().front()));
  task.elements.withElement(anchor, element, [&] { storeResults(task, at); });
}

void KernelEmitter::prepareToFinish(Task &task, Value anchor, ArrayRef<Size> index) {
  Shape shape = shapeOf(yielded().front()), at = reshapeIndex(index, shapeOf(anchor), shape);
  auto isLarge = [&](Value x) {
    return specOf(x).bytes().estimate() > static_cast<double>(target.getCacheBytes());
  };
  SmallVector<std::pair<Value, Shape>> pending;
  for (auto [value, buffer] : llvm::zip(yielded(), task.results)) {
    pending.emplace_back(value, at);
    if (isLarge(value))
      prefetch(task.nest, buffer, linearize(at, shape));
  }
  for (DenseSet<Value> seen; !pending.empty();) {
    auto [value, position] = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (!seen.insert(value).second)
      continue;
    if (!op && isLarge(value)) {
      auto [buffer, offset] = task.elements.locate(value, position);
      prefetch(task.nest, buffer, offset);
    } else if (op && (isElementwise(op) || isa<ReshapeOp, SliceOp, TransposeOp>(op))) {
      for (OpOperand &operand : op->getOpOperands())
        pending.emplace_back(operand.get(), operandIndex(operand, position, {}));
    }
  }
}

void KernelEmitter::storeResults(Task &task, ArrayRef<Size> index) {
  task.elements.emitInto(task.results, yielded(), index);
}

/// For a kernel that only the element emitter need know.
static void emitPlainKernel(KernelEmitter &emitter) {
  if (emitDepthwiseKernel(emitter) || emitInterleaveKernel(emitter))
    return;
  Size inBlocks = transposesInBlocks(emitter);
  if (inBlocks != 0)
    emitTransposeKernel(emitter, inBlocks);
  emitLoopKernel(emitter, 1 - inBlocks);
}

SmallVector<Launch, 1> KernelEmitter::emit() {
  TypeSwitch<Operation *>(anchorOf(kernel))
      .Case<PackedMatMulOp, PackedConvOp, PackedConvFilterOp>(
          [&](Operation *op) { emitProductKernel(*this, op); })
      .Case([&](FromTilesOp op) { emitFromTilesKernel(*this, op); })
      .Case([&](ToTilesOp op) { emitToTilesKernel(*this, op); })
      .Case([&](ConcatOp op) { emitConcatKernel(*this, op); })
      .Case([&](ScatterOp op) { emitScatterKernel(*this, op); })
      .Case([&](CumulateOp op) { emitCumulateKernel(*this, op); })
      .Case([&](ArgsortOp op) { emitArgsortKernel(*this, op); })
      .Default([&](Operation *) { emitPlainKernel(*this); });
  return std::move(launches);
}

} // namespace doppio::codegen
