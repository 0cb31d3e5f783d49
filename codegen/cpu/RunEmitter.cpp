#include "codegen/cpu/EntryEmitter.h"
#include "codegen/cpu/KernelEmitter.h"
#include "ir/Error.h"
#include "ir/Storage.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {
namespace {

/// The fields of `doppio_rt_frame`.
enum FrameField : uint8_t { kSymbols, kInputs, kResults, kState, kArena, kThreads };

/// A function that takes the frame, and returns null or a message.
struct Part {
  func::FuncOp function;
  std::unique_ptr<Nest> nest;
  /// For the arguments of kernels.
  Value table;

  Value field(FrameField field) { return loadPointer(*nest, function.getArgument(0), field); }
};

class RunEmitter {
public:
  RunEmitter(Functions &functions, func::FuncOp entry, Manifest &manifest)
      : functions(functions), entry(entry), manifest(manifest) {}

  func::FuncOp emit();

private:
  Part open(const Twine &name);
  func::FuncOp emitPart(ArrayRef<Operation *> ops);
  void emitKernel(Part &part, KernelOp kernel);
  ArrayRef<Launch> launchesOf(KernelOp kernel);
  Value memoryOf(Part &part, Value value);

  Functions &functions;
  func::FuncOp entry;
  Manifest &manifest;
  std::unordered_map<size_t, SmallVector<std::pair<KernelOp, SmallVector<Launch, 1>>, 1>> emitted;
};

} // namespace

/// LLVM's time grows faster than a function's length.
static constexpr size_t kOperationsPerPart = 100;
/// Less work than this is not worth waking a thread for.
static constexpr int64_t kThreadCycles = 6000;

Part RunEmitter::open(const Twine &name) {
  Type pointer = pointerType(entry.getContext());
  func::FuncOp function =
      functions.add(entry.getName() + "." + name, pointer, pointer, entry.getLoc());
  Value frame = function.getArgument(0);
  return {function, functions.open(function, [frame](Nest &nest) {
            return loadPointer(nest, frame, kSymbols);
          })};
}

Value RunEmitter::memoryOf(Part &part, Value value) {
  Nest &nest = *part.nest;
  value = storageOf(value);
  if (auto input = dyn_cast<BlockArgument>(value))
    return loadPointer(nest, part.field(kInputs), input.getArgNumber());
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return addressOf(nest, {functions.external(nest, kWeightsSymbol), Element::U8},
                     manifest.addWeight(constant.getValue()));
  if (auto read = value.getDefiningOp<ReadOp>())
    return loadPointer(nest, part.field(kState), manifest.stateNumber(read.getState()));

  auto kernel = value.getDefiningOp<KernelOp>();
  if (!kernel || !kernel.getOffsets())
    fail("{0} has no memory; run the stages 'fuse' and 'buffers' first",
         value.getDefiningOp()->getName());
  Size offset = kernel.getOffsets()->getSizes()[cast<OpResult>(value).getResultNumber()];
  if (offset != -1)
    return addressOf(nest, {part.field(kArena), Element::U8}, offset);
  for (OpOperand &result : entry.front().getTerminator()->getOpOperands())
    if (storageOf(result.get()) == value)
      return loadPointer(nest, part.field(kResults), result.getOperandNumber());
  fail("a kernel's result is neither in the arena nor returned");
}

/// Identical kernels are emitted once.
ArrayRef<Launch> RunEmitter::launchesOf(KernelOp kernel) {
  llvm::hash_code hash = 0;
  for (Operation &op : *kernel.getBody())
    hash = llvm::hash_combine(hash, op.getName(), op.hashProperties(), TypeRange(op.getOperands()));
  auto &candidates = emitted[hash];
  for (auto &[other, launches] : candidates)
    if (OperationEquivalence::isRegionEquivalentTo(&other.getRegion(), &kernel.getRegion(),
                                                   OperationEquivalence::IgnoreLocations))
      return launches;
  return candidates.emplace_back(kernel, KernelEmitter(functions, kernel).emit()).second;
}

void RunEmitter::emitKernel(Part &part, KernelOp kernel) {
  Nest &nest = *part.nest;
  int64_t next = 0;
  storePointer(nest, part.table, next++, part.field(kSymbols));
  for (Value value :
       llvm::concat<Value>(ValueRange(kernel.getInputs()), ValueRange(kernel.getResults())))
    storePointer(nest, part.table, next++, memoryOf(part, value));

  for (auto [function, tasks, cycles] : launchesOf(kernel)) {
    Value count = nest.evaluate(tasks);
    Size grain = floorDiv(kThreadCycles, max(cycles, 1)) + 1;
    if (boundsOf(tasks).high / 2 < boundsOf(grain).low) {
      nest.create<func::CallOp>(function, ValueRange{part.table, nest.integer(0), count});
      continue;
    }
    Value address = nest.create<func::ConstantOp>(function.getFunctionType(), function.getName());
    functions.callRuntime(nest, "doppio_rt_parallel",
                          {part.field(kThreads), address, part.table, count, nest.evaluate(grain)});
  }
}

/// A check can only be the last of `ops`.
func::FuncOp RunEmitter::emitPart(ArrayRef<Operation *> ops) {
  Part part = open("part");
  Nest &nest = *part.nest;
  int64_t pointers = 0;
  for (Operation *op : ops)
    pointers = std::max<int64_t>(pointers, 1 + op->getNumOperands() + op->getNumResults());
  part.table = nest.allocate(8 * pointers);

  Value message = nest.create<LLVM::ZeroOp>(pointerType(nest.context()));
  for (Operation *op : ops) {
    if (auto kernel = dyn_cast<KernelOp>(op)) {
      emitKernel(part, kernel);
    } else if (auto check = dyn_cast<CheckOp>(op)) {
      Value holds = load(nest, {memoryOf(part, check.getCondition()), Element::Bool}, 0);
      message =
          nest.create<arith::SelectOp>(holds, message, functions.text(nest, check.getMessage()));
    } else {
      auto write = cast<WriteOp>(op);
      Value state = loadPointer(nest, part.field(kState), manifest.stateNumber(write.getState()));
      Value source = memoryOf(part, write.getValue());
      nest.create<LLVM::MemcpyOp>(state, source, nest.evaluate(specOf(write.getValue()).bytes()),
                                  /*isVolatile=*/false);
    }
  }
  nest.create<func::ReturnOp>(message);
  return part.function;
}

func::FuncOp RunEmitter::emit() {
  SmallVector<Operation *> steps;
  for (Operation &op : entry.front())
    if (isa<KernelOp, CheckOp, WriteOp>(op))
      steps.push_back(&op);
  // Whatever can fail comes before the first write to state.
  std::stable_partition(steps.begin(), steps.end(),
                        [](Operation *op) { return !isa<WriteOp>(op); });

  Part run = open("call");
  Nest &nest = *run.nest;
  Value null = nest.create<LLVM::ZeroOp>(pointerType(nest.context())), message = null;
  for (ArrayRef<Operation *> rest = steps; !rest.empty();) {
    size_t count = 1;
    while (count < std::min(rest.size(), kOperationsPerPart) && !isa<CheckOp>(rest[count - 1]))
      ++count;
    func::FuncOp part = emitPart(rest.take_front(count));
    rest = rest.drop_front(count);
    message = nest.choose(
        nest.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::eq, message, null), null.getType(),
        [&] { return nest.create<func::CallOp>(part, run.function.getArguments()).getResult(0); },
        [&] { return message; });
  }
  nest.create<func::ReturnOp>(message);
  return run.function;
}

func::FuncOp emitRun(Functions &functions, func::FuncOp entry, Manifest &manifest) {
  return RunEmitter(functions, entry, manifest).emit();
}

} // namespace doppio::codegen
