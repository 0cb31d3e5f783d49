#include "tools/driver/Pipeline.h"

#include "codegen/cpu/Target.h"
#include "codegen/cuda/Ptx.h"
#include "ir/Denormals.h"
#include "ir/Error.h"
#include "ir/Locations.h"
#include "passes/carry/Pairs.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace doppio::driver {

/// On the module: the last stage that has run, so that printed IR compiles on from there.
static constexpr llvm::StringLiteral kStageAttribute = "net.stage";

static const Stage &stageNamed(StringRef name) {
  if (const Stage *stage = findStage(name))
    return *stage;
  fail("there is no stage '{0}'; the stages are {1}", name,
       llvm::join(llvm::map_range(stages(), [](const Stage &stage) { return stage.name; }), ", "));
}

static std::vector<std::string> objectivesOf(const PipelineOptions &options) {
  const EntriesOptions &entries = options.stages.entries;
  std::vector<std::string> names(entries.losses.begin(), entries.losses.end());
  llvm::append_range(names, entries.seeded);
  return names;
}

static frontend::ImportOptions importOptions(const PipelineOptions &options) {
  frontend::ImportOptions source = options.source;
  source.objectives = objectivesOf(options);
  llvm::append_range(source.variables, options.stages.entries.variables);
  source.trains = options.stages.entries.trains;
  return source;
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
  if (options.keepsDenormals)
    keepDenormals(module());
  Attribute given = module()->getAttr(net::kTargetAttribute);
  if (!given)
    module()->setAttr(net::kTargetAttribute, cpu);
  else if (given != cpu && !(cpuName.empty() && options.triple.empty()))
    fail("this IR is already laid out for another CPU");
  if (gpu && !given)
    gpu->attachTo(module());
  else if (gpu && Gpu::of(module()) != gpu)
    fail("this IR is already laid out for another target");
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
  auto done = module()->getAttrOfType<StringAttr>(kStageAttribute);
  const Stage *stage = &stageNamed(done ? done.getValue() : "import");
  if (stage > &last)
    fail("this IR is already past the stage '{0}'", last.name);
  if (stage != stages().begin() && !objectivesOf(options).empty())
    fail("this IR is past the stage 'entries', so nothing more can be differentiated in it");
  if (stage != stages().begin() && !options.stages.carry.pairs.empty())
    fail("this IR is past the stage 'entries', so nothing more can be carried in it");
  if (stage < &last)
    markCarriedResults(module(), options.stages.carry.pairs);
  while (stage++ < &last) {
    options.progress(stage->name, static_cast<double>(stage - stages().begin()) /
                                      static_cast<double>(2 * stages().size()));
    PassManager passes(&context);
    passes.enableVerifier(options.verifyEach);
    options.instrument(passes);
    stage->addPasses(passes, options.stages);
    if (failed(passes.run(module())))
      fail("{0}", errors);
    module()->setAttr(kStageAttribute, StringAttr::get(&context, stage->name));
  }
}

} // namespace doppio::driver
