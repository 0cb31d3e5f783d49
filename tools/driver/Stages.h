#ifndef DOPPIO_TOOLS_DRIVER_STAGES_H
#define DOPPIO_TOOLS_DRIVER_STAGES_H

#include "mlir/Pass/PassManager.h"

namespace doppio::driver {

struct Stage {
  llvm::StringLiteral name, summary;
  void (*addPasses)(mlir::OpPassManager &);
};

/// In the order in which they run. The first, `import`, has no passes.
llvm::ArrayRef<Stage> stages();
/// Null if there is none of that name.
const Stage *findStage(llvm::StringRef name);

/// All that any stage's IR may hold.
void registerDialects(mlir::DialectRegistry &registry);
/// Each pass by its name, and each stage as the pipeline `stage-NAME`.
void registerPassesAndStages();

} // namespace doppio::driver

#endif
