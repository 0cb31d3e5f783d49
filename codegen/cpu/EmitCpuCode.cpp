#include "codegen/Passes.h"
#include "codegen/cpu/KernelEmitter.h"
#include "codegen/cpu/Laps.h"
#include "codegen/host/Device.h"
#include "codegen/host/KernelCache.h"
#include "codegen/host/Places.h"
#include "ir/Flops.h"
#include "ir/Gpu.h"
#include "ir/Storage.h"
#include "ir/Tiling.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {
#define GEN_PASS_DEF_EMITCPUCODE
#include "codegen/Passes.h.inc"

namespace {

class CpuDevice : public Device {
public:
  explicit CpuDevice(Functions &functions) : functions(functions) {}

  Value weights(Part &part) override { return functions.external(*part.nest, kWeightsSymbol); }
  void run(Sequence &sequence, ArrayRef<KernelOp> kernels, Places &places) override {
    for (KernelOp kernel : kernels)
      runKernel(sequence.part(), kernel, places);
  }
  void copy(Part &part, Value destination, Value source, const Size &bytes, bool) override {
    part.nest->create<LLVM::MemmoveOp>(destination, source, part.nest->evaluate(bytes),
                                       /*isVolatile=*/false);
    emitLap(functions, part, "copy", UnknownLoc::get(part.nest->context()));
  }
  Value read(Part &part, const Buffer &buffer) override { return load(*part.nest, buffer, 0); }
  void check(Sequence &sequence, function_ref<Value(Part &)> condition,
             StringRef message) override {
    sequence.failUnless(message,
                        [&](Part &part) { return read(part, {condition(part), Element::Bool}); });
  }
  void lap(Sequence &sequence, StringRef name, Operation *op) override {
    emitLap(functions, sequence.part(), name, op->getLoc());
  }

private:
  void runKernel(Part &part, KernelOp kernel, Places &places);

  Functions &functions;
  KernelCache cache;
  DenseMap<Operation *, SmallVector<Launch, 1>> launches;
};

struct EmitCpuCode : impl::EmitCpuCodeBase<EmitCpuCode> {
  void runOnOperation() override {
    if (!isForGpu(getOperation()) &&
        failed(emitModule(getOperation(), [](Functions &functions, func::FuncOp) {
          return std::make_unique<CpuDevice>(functions);
        })))
      signalPassFailure();
  }
};

} // namespace

/// Less work than this is not worth waking a thread for.
static constexpr int64_t kThreadCycles = 6000;

void CpuDevice::runKernel(Part &part, KernelOp kernel, Places &places) {
  Nest &nest = *part.nest;
  KernelCache::Form form = cache.formOf(kernel);
  if (!launches.contains(form.plain))
    launches[form.plain] = KernelEmitter(functions, form.plain, targetOf(kernel)).emit();
  Value table = nest.allocate(
      8 * (std::ssize(form.symbols) + kernel.getNumOperands() + kernel.getNumResults()));
  int64_t next = 0;
  for (Value value :
       llvm::concat<Value>(ValueRange(kernel.getInputs()), ValueRange(kernel.getResults())))
    storePointer(nest, table, next++, places.of(part, value));
  for (const Size &symbol : form.symbols)
    store(nest, {table, Element::I64}, next++, nest.evaluate(symbol));

  // Each step of a recurrence reads the same weights, of which the cache may hold only a part.
  auto loop = dyn_cast<LoopOp>(kernel->getParentOp());
  bool recurs =
      loop && !parallelLoopAround(kernel) && !kernel.getBody()->getOps<PackedMatMulOp>().empty();
  ArrayRef<Launch> own = launches.at(form.plain);
  for (Launch launch : own) {
    Size tasks = form.translate(launch.tasks);
    Size grain =
        max(floorDiv(kThreadCycles, max(form.translate(launch.cycles), 1)) + 1, launch.group / 4);
    bool alternates = recurs && launch.group == 1;
    Value count = nest.evaluate(tasks);
    if (boundsOf(tasks).high / 2 < boundsOf(grain).low) {
      nest.create<func::CallOp>(launch.function, ValueRange{table, nest.integer(0), count});
      continue;
    }
    Value address =
        nest.create<func::ConstantOp>(launch.function.getFunctionType(), launch.function.getName());
    Values arguments{part.field(kThreads), address, table, count, nest.evaluate(grain)};
    if (alternates)
      arguments.push_back(nest.evaluate(mod(loop.getTurnSize(), 2)));
    functions.callRuntime(nest, alternates ? "doppio_rt_parallel_directed" : "doppio_rt_parallel",
                          arguments);
  }
  if (own.empty())
    return;
  Size flops;
  for (Operation &op : *kernel.getBody())
    flops += flopsOf(&op);
  emitLap(functions, part, SymbolTable::getSymbolName(own.front().function), kernel.getLoc(),
          flops);
}

} // namespace doppio::codegen
