#include "tools/driver/Pipeline.h"

#include "codegen/cpu/Target.h"
#include "codegen/cuda/Ptx.h"
#include "ir/Error.h"
#include "ir/Locations.h"
#include "ir/Tiling.h"
#include "passes/carry/Pairs.h"
#include "tools/driver/ImportOptions.h"
#include "tools/driver/Listing.h"
#include "tools/driver/OutputFile.h"
#include "tools/driver/Recipe.h"
#include "tools/driver/Remarks.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace doppio::driver {

namespace {
/// All stages share a pass manager, so that MLIR's flags report on them together and number their
/// dumps in one sequence. This stands between them.
class EndOfStage : public PassWrapper<EndOfStage, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EndOfStage)

  EndOfStage(const Stage &stage, std::function<void()> work)
      : name(("end-of-" + stage.name).str()), work(std::move(work)) {}

  StringRef getName() const override { return name; }
  StringRef getArgument() const override { return name; }

  void runOnOperation() override {
    try {
      work();
      markAllAnalysesPreserved();
    } catch (const ModelError &error) {
      emitError(getOperation().getLoc(), error.what());
      signalPassFailure();
    }
  }

private:
  std::string name;
  std::function<void()> work;
};
} // namespace

/// Printed IR has its target, which flags may only repeat.
static void requireSameTarget(ModuleOp module, const PipelineOptions &options, net::CpuAttr cpu,
                              const std::optional<Gpu> &gpu) {
  auto isGiven = [&](StringRef flag) { return options.givenFlags.contains(flag); };
  net::CpuAttr own = targetOf(module);
  if ((!options.cpus.empty() && own != cpu) ||
      (!options.triple.empty() && own.getTriple() != cpu.getTriple()) ||
      (options.hasWideVectors && own != codegen::withWideVectors(own)))
    fail("this IR was imported for another CPU; give --cpu and --triple when importing");

  std::optional<Gpu> ownGpu = Gpu::of(module);
  if (!gpu && ownGpu && (isGiven("precision") || isGiven("deterministic")))
    fail("this IR is for a GPU, where --precision and --deterministic need --target cuda");
  if (gpu ? ownGpu != gpu : ownGpu && isGiven("target"))
    fail("this IR was imported for another target; give --target when importing");
}

static StringRef onlyCpu(const PipelineOptions &options) {
  if (options.cpus.size() > 1)
    fail("only a library can hold code for several CPUs; give --cpu once");
  return options.cpus.empty() ? StringRef() : options.cpus.front();
}

Pipeline::Pipeline(const PipelineOptions &options) : Pipeline(options, onlyCpu(options)) {}

Pipeline::Pipeline(const PipelineOptions &options, StringRef cpuName) : options(options) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<net::NetDialect>();
  context.printOpOnDiagnostic(false);
  prepareListings(context);
  enableRemarks(context, options);
  net::CpuAttr cpu = codegen::describeCpu(
      &context, options.triple,
      options.cuda && cpuName.empty() ? codegen::baselineCpu(options.triple) : cpuName);
  if (options.hasWideVectors)
    cpu = codegen::withWideVectors(cpu);
  std::optional<Gpu> gpu;
  if (options.cuda)
    gpu = {codegen::capabilityOf(options.cuda->gpu), options.cuda->precision,
           options.cuda->isDeterministic};

  options.progress("import", 0);
  ir = frontend::importModel(context, importOptions(options));
  recordOptions(module(), options);
  if (module()->hasAttr(net::kTargetAttribute)) {
    requireSameTarget(module(), options, cpu, gpu);
  } else {
    module()->setAttr(net::kTargetAttribute, cpu);
    if (gpu)
      gpu->attachTo(module());
  }

  if (options.dumpFolder.empty())
    return;
  dumpFolder = options.dumpFolder + (options.cpus.size() > 1 ? "/" + cpuName.str() : "");
  if (std::error_code error = llvm::sys::fs::create_directories(dumpFolder))
    fail("cannot make the folder '{0}': {1}", dumpFolder, error.message());
  if (&lastStage() == stages().begin())
    dump();
}

const Stage &Pipeline::lastStage() { return stageOf(module()); }

void Pipeline::dump() {
  const Stage &stage = lastStage();
  std::string path =
      llvm::formatv("{0}/{1,0+2}-{2}.mlir", dumpFolder, &stage - stages().begin(), stage.name);
  if (&stage == stages().begin() && llvm::sys::fs::equivalent(path, options.source.model))
    return;
  OutputFile::requireDifferent(path, options.source.model);
  OutputFile file(path);
  file.write(listing(module(), options.keepWeights));
  file.commit();
}

void Pipeline::runThrough(StringRef stageName) {
  const Stage &last = stageNamed(stageName);
  std::string errors;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    std::string message = withNode(diagnostic.getLocation(), diagnostic.str());
    if (diagnostic.getSeverity() == DiagnosticSeverity::Remark)
      options.note(message);
    else if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      options.source.warn(message);
    else if (errors.empty())
      errors = message;
  });
  const Stage &done = lastStage();
  if (&done > &last)
    fail("this IR is already past the stage '{0}'", last.name);
  if (&done == &last)
    return;
  StageOptions recorded = optionsOf(module());
  if (&done == stages().begin())
    markCarriedResults(module(), recorded.carry.pairs);

  auto announce = [&](const Stage &stage) {
    options.progress(stage.name, static_cast<double>(&stage - stages().begin()) /
                                     static_cast<double>(2 * stages().size()));
  };
  PassManager passes(&context);
  passes.enableVerifier(options.verifyEach);
  options.instrument(passes);
  ArrayRef<Stage> pending(&done + 1, &last + 1);
  for (const Stage &stage : pending) {
    stage.addPasses(passes, recorded);
    passes.addPass(std::make_unique<EndOfStage>(stage, [&] {
      recordStage(module(), stage);
      options.afterStage(stage.name, module());
      if (!dumpFolder.empty())
        dump();
      if (&stage != &last)
        announce(*std::next(&stage));
    }));
  }
  announce(pending.front());
  if (failed(passes.run(module())))
    fail("{0}", errors);
}

} // namespace doppio::driver
