#include "tools/driver/Stages.h"

#include "codegen/Passes.h"
#include "ir/Error.h"
#include "ir/Ops.h"
#include "ir/Suggestion.h"
#include "mlir/Transforms/Passes.h"
#include "tools/driver/Recipe.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace doppio::driver {

using Passes = OpPassManager &;
using Options = const StageOptions &;

static void addCleanup(Passes passes) {
  passes.addPass(createSimplify());
  passes.addPass(createCSEPass());
  passes.addPass(createFoldConstants());
  passes.addPass(createPrune());
}

static void addSimplify(Passes passes, Options) {
  addCleanup(passes);
  passes.addPass(createSimplify());
  passes.addPass(createCSEPass());
  passes.addPass(createRecognize());
  passes.addPass(createPrune());
  passes.addPass(createNarrowSlices());
}

static void addHoist(Passes passes, Options options) {
  if (options.saving != Saving::All)
    passes.addPass(createCheckpoint({.inBlocks = options.saving == Saving::Checkpoints}));
  passes.addPass(createHoist({.inBlocks = options.unroll != "full"}));
  passes.addPass(createPrune());
}

/// It starts by tidying up after `autodiff`, whose own output shows the splits and the sums.
static void addUpdate(Passes passes, Options options) {
  passes.addPass(createPrune());
  addCleanup(passes);
  passes.addPass(createHoist({.inBlocks = false}));
  addCleanup(passes);
  passes.addPass(createUpdate(options.update));
}

static void addUnroll(Passes passes, Options options) {
  passes.addPass(createUnroll({.mode = options.unroll}));
  addCleanup(passes);
}

static void addLayout(Passes passes, Options options) {
  passes.addPass(createSinkTransposes());
  addCleanup(passes);
  passes.addPass(createFoldScales());
  passes.addPass(createTileAttention());
  passes.addPass(createDecompose());
  passes.addPass(createSimplify());
  if (!options.noWinograd)
    passes.addPass(createWinograd());
  passes.addPass(createPackWeights());
  passes.addPass(createHoistInvariants());
  addCleanup(passes);
}

/// Each pass leaves a module for the other target alone.
static void addKernels(Passes passes, Options) {
  passes.addPass(codegen::createEmitCpuCode());
  passes.addPass(codegen::createEmitCudaCode());
}

template <std::unique_ptr<Pass> (*create)()>
static void addOne(Passes passes, Options) {
  passes.addPass(create());
}

ArrayRef<Stage> stages() {
  static constexpr Stage kStages[] = {
      {"import", "Read the model", [](Passes, Options) {}},
      {"entries", "Set out the entries, their gradients and their state",
       [](Passes passes, Options options) {
         passes.addPass(createEntries(options.entries));
         passes.addPass(createUnifySizes());
         passes.addPass(createCarry(options.carry));
       }},
      {"simplify", "Fold constants and simplify", addSimplify},
      {"hoist", "Take work out of loops", addHoist},
      {"split", "Give each differentiated value one use", addOne<createInsertSplits>},
      {"autodiff", "Compute gradients", addOne<createAutodiff>},
      {"update", "Add the optimizer's steps", addUpdate},
      {"unroll", "Unroll recurrences", addUnroll},
      {"layout", "Put channels last, and pack weights", addLayout},
      {"fuse", "Group operations into kernels", addOne<createFuse>},
      {"buffers", "Plan the arena", addOne<createPlanBuffers>},
      {"kernels", "Write kernels as loops over vectors, or as GPU functions", addKernels},
      {"llvm", "Lower to the LLVM dialect",
       [](Passes passes, Options) { codegen::addLoweringPasses(passes); }},
  };
  return kStages;
}

const Stage &stageNamed(StringRef name) {
  for (const Stage &stage : stages())
    if (stage.name == name)
      return stage;
  auto names = llvm::map_to_vector(stages(), [](const Stage &stage) { return stage.name; });
  fail("there is no stage '{0}'; the stages are {1}{2}", name, llvm::join(names, ", "),
       didYouMean(name, names));
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<net::NetDialect, func::FuncDialect>();
  codegen::registerDialects(registry);
}

namespace {
/// A pass, since only the module tells which options its pipeline has.
class WholeStage : public PassWrapper<WholeStage, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WholeStage)

  explicit WholeStage(const Stage &stage) : stage(stage), argument(("stage-" + stage.name).str()) {}

  StringRef getArgument() const override { return argument; }
  StringRef getDescription() const override { return stage.summary; }
  void getDependentDialects(DialectRegistry &registry) const override {
    pipeline({}).getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    try {
      OpPassManager passes = pipeline(optionsOf(module));
      if (failed(runPipeline(passes, module)))
        return signalPassFailure();
      recordStage(module, stage);
    } catch (const ModelError &error) {
      emitError(module.getLoc(), error.what());
      signalPassFailure();
    }
  }

private:
  OpPassManager pipeline(Options options) const {
    OpPassManager passes(ModuleOp::getOperationName());
    stage.addPasses(passes, options);
    return passes;
  }

  const Stage &stage;
  std::string argument;
};
} // namespace

void registerPassesAndStages() {
  registerDoppioPasses();
  codegen::registerCodegenPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  for (const Stage &stage : stages().drop_front())
    registerPass([&stage] { return std::make_unique<WholeStage>(stage); });
}

} // namespace doppio::driver
