#ifndef DOPPIO_TOOLS_DRIVER_STAGES_H
#define DOPPIO_TOOLS_DRIVER_STAGES_H

#include "mlir/Pass/PassManager.h"
#include "passes/Passes.h"

namespace doppio::driver {

/// What the gradient of a loop keeps of the forward turns.
enum class Saving : uint8_t { All, Carried, Checkpoints };

struct StageOptions {
  EntriesOptions entries;
  UpdateOptions update;
  Saving saving = Saving::All;
  std::string unroll = "auto";
  CarryOptions carry;
  bool noWinograd = false;
};

struct Stage {
  llvm::StringLiteral name, summary;
  void (*addPasses)(mlir::OpPassManager &, const StageOptions &);
};

/// In the order in which they run. The first, `import`, has no passes.
llvm::ArrayRef<Stage> stages();
/// Throws ModelError if there is none of that name.
const Stage &stageNamed(llvm::StringRef name);

/// All that any stage's IR may hold.
void registerDialects(mlir::DialectRegistry &registry);
/// Each pass by its name, and each stage as `stage-NAME`, with the options that its module records.
void registerPassesAndStages();

} // namespace doppio::driver

#endif
