#include "tools/driver/verify/Reference.h"

#include "ir/Carry.h"
#include "ir/Locations.h"
#include "ir/evaluator/Bindings.h"
#include "ir/evaluator/Interpreter.h"
#include "tools/driver/Recipe.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::verification {

static driver::PipelineOptions namingValues(driver::PipelineOptions options) {
  options.source.noteValue = nameValue;
  return options;
}

static void requireRunnable(ModuleOp module) {
  auto cpu = module->getAttrOfType<CpuAttr>(kTargetAttribute);
  if (!cpu)
    fail("the module's attribute {0} is damaged", kTargetAttribute);
  llvm::Triple target(cpu.getTriple());
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (target.getArch() != host.getArch())
    fail(
        "a library for {0} cannot run on this {1} machine; verify the model on one that can run it",
        target.getArchName(), host.getArchName());
  SmallVector<CallOp> calls;
  module.walk([&](CallOp call) { calls.push_back(call); });
  if (!calls.empty())
    fail("only the application can compute the custom operator '{0}', so the model cannot be "
         "verified; verify what comes before that with --output",
         calls.front().getName());
}

Reference::Reference(driver::PipelineOptions given)
    : options(namingValues(std::move(given))),
      pipeline(options, options.cpus.empty() ? StringRef() : options.cpus.front()),
      isFresh(&pipeline.lastStage() == &driver::stageNamed("import")) {
  if (&pipeline.lastStage() > &driver::stageNamed("buffers"))
    fail("this IR is past the stage 'buffers', so the evaluator cannot run it");
  if (isFresh)
    pipeline.runThrough("entries");
  requireRunnable(pipeline.module());
}

SmallVector<func::FuncOp> Reference::entries() {
  return llvm::filter_to_vector(pipeline.module().getOps<func::FuncOp>(),
                                [](func::FuncOp entry) { return entry.isPublic(); });
}

/// An update that looks through a gradient, to its sparse rows or behind a reshape, would miss an
/// observer's change of it. Nothing looks through a split.
static void isolateGradients(ModuleOp module) {
  module.walk([](OptimizeOp op) {
    Value gradient = op.getGradient();
    OpBuilder builder(op.getContext());
    builder.setInsertionPointAfterValue(gradient);
    op.getGradientMutable().set(SplitOp::create(builder, gradient.getLoc(),
                                                TypeRange{gradient.getType()}, gradient,
                                                op.getState())
                                    .getResult(0));
  });
}

OwningOpRef<ModuleOp> Reference::spellOut(StringRef entry, ArrayRef<Probe> probes) {
  OwningOpRef<ModuleOp> module = pipeline.module().clone();
  expose(module->lookupSymbol<func::FuncOp>(entry), probes);
  std::string error;
  ScopedDiagnosticHandler handler(module->getContext(), [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error && error.empty())
      error = withNode(diagnostic.getLocation(), diagnostic.str());
  });
  auto run = [&](std::unique_ptr<Pass> pass) {
    PassManager passes(module->getContext());
    passes.enableVerifier(options.verifyEach);
    passes.addPass(std::move(pass));
    if (failed(passes.run(*module)))
      fail("{0}", error);
  };
  run(createAutodiff());
  isolateGradients(*module);
  run(createUpdate(driver::optionsOf(*module).update));
  return module;
}

/// The bytes of `array`, as `[rows, columns, inner]`, in the order `[columns, rows, inner]`.
static Array swapBlocks(const Array &array, int64_t rows, int64_t columns, const TensorSpec &spec) {
  Array swapped(spec.element, toInts(spec.shape));
  char *next = swapped.mutableData();
  for (int64_t i = 0; swapped.size() > 0 && i < rows * columns; ++i) {
    size_t inner = array.bytes().size() / (rows * columns);
    next = llvm::copy(array.bytes().substr((i % rows * columns + i / rows) * inner, inner), next);
  }
  return swapped;
}

static Array toStoredOrder(const Array &array, int64_t axis) {
  if (axis == 0)
    return array;
  return swapBlocks(array, llvm::product_of(array.shape().take_front(axis)), array.shape()[axis],
                    toStoredOrder(specOf(array), axis));
}

static Array toModelOrder(const Array &array, int64_t axis) {
  if (axis == 0)
    return array;
  return swapBlocks(array, array.shape().front(), llvm::product_of(array.shape().slice(1, axis)),
                    toModelOrder(specOf(array), axis));
}

/// Which probes each value is. Its readers see a split's input, and not the returned copy.
static DenseMap<Value, SmallVector<size_t>> findProbes(func::FuncOp entry, size_t count) {
  DenseMap<Value, SmallVector<size_t>> numbers;
  for (size_t number = 0; number < count; ++number) {
    Value value = entry.front().getTerminator()->getOperand(number);
    while (auto split = value.getDefiningOp<SplitOp>())
      value = split.getInput();
    numbers[value].push_back(number);
  }
  return numbers;
}

Outcome Reference::call(func::FuncOp original, ArrayRef<Input> inputs, ArrayRef<Probe> probes,
                        Observer observer) {
  OwningOpRef<ModuleOp> module = spellOut(original.getName(), probes);
  auto entry = module->lookupSymbol<func::FuncOp>(original.getName());
  SmallVector<CarriedTensor> carried = carriedBy(entry);
  SmallVector<Array> arrays = llvm::map_to_vector(inputs, [](const Input &in) { return in.array; });
  for (const CarriedTensor &tensor : carried) {
    Array &array = arrays[tensor.input.getArgNumber()];
    array = toStoredOrder(array, tensor.outerAxis);
  }

  Interpreter interpreter(*module);
  auto numbers = findProbes(entry, observer ? probes.size() : 0);
  try {
    arrays = interpreter.call(entry, arrays, [&](Value value, Array &array) {
      for (size_t number : numbers.lookup(value))
        observer(number, value.getLoc(), array);
    });
  } catch (const CallFailure &failure) {
    return {failure.what()};
  }

  Outcome outcome{.probes = ArrayRef(arrays).take_front(probes.size()).vec()};
  for (size_t i = probes.size(); i + carried.size() < arrays.size(); ++i)
    outcome.outputs.push_back({"", arrays[i]});
  for (StateOp state : module->getOps<StateOp>())
    outcome.outputs.push_back({state.getName().str(),
                               interpreter.state().find(state.getSymName())->second,
                               /*isState=*/true, Array::from(state.getInitial())});
  for (const CarriedTensor &tensor : carried)
    outcome.outputs.push_back(
        {tensor.name.str(),
         toModelOrder(arrays[tensor.result->getOperandNumber()], tensor.outerAxis),
         /*isState=*/true});
  return outcome;
}

} // namespace doppio::verification
