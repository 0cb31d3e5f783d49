#include "tools/driver/Stages.h"

#include "codegen/Passes.h"
#include "ir/Ops.h"
#include "mlir/Transforms/Passes.h"
#include "passes/Passes.h"

using namespace mlir;

namespace doppio::driver {

static void addSimplify(OpPassManager &passes) {
  passes.addPass(createSimplify());
  passes.addPass(createCSEPass());
  passes.addPass(createFoldConstants());
}

static void addLayout(OpPassManager &passes) {
  passes.addPass(createSinkTransposes());
  addSimplify(passes);
  passes.addPass(createFoldScales());
  passes.addPass(createDecompose());
  passes.addPass(createSimplify());
  passes.addPass(createPackWeights());
  addSimplify(passes);
}

ArrayRef<Stage> stages() {
  static constexpr Stage kStages[] = {
      {"import", "Read the model", [](OpPassManager &) {}},
      {"entries", "Set out the entries and their state",
       [](OpPassManager &passes) { passes.addPass(createFreezeWeights()); }},
      {"simplify", "Fold constants and simplify",
       [](OpPassManager &passes) {
         addSimplify(passes);
         passes.addPass(createSimplify());
       }},
      {"layout", "Put channels last, and pack weights", addLayout},
      {"fuse", "Group operations into kernels",
       [](OpPassManager &passes) { passes.addPass(createFuse()); }},
      {"buffers", "Plan the arena",
       [](OpPassManager &passes) { passes.addPass(createPlanBuffers()); }},
      {"kernels", "Write kernels as loops over vectors",
       [](OpPassManager &passes) { passes.addPass(codegen::createEmitCpuCode()); }},
      {"llvm", "Lower to the LLVM dialect", codegen::addLoweringPasses},
  };
  return kStages;
}

const Stage *findStage(StringRef name) {
  const Stage *found =
      llvm::find_if(stages(), [&](const Stage &stage) { return stage.name == name; });
  return found == stages().end() ? nullptr : found;
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<net::NetDialect, func::FuncDialect>();
  codegen::registerDialects(registry);
}

void registerPassesAndStages() {
  registerDoppioPasses();
  codegen::registerCodegenPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  for (const Stage &stage : stages().drop_front())
    PassPipelineRegistration<>(("stage-" + stage.name).str(), stage.summary, stage.addPasses);
}

} // namespace doppio::driver
