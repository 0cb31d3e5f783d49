// A module records how far it has come and the options that it is compiled with, so that printed IR
// goes on to the same library.

#ifndef DOPPIO_TOOLS_DRIVER_RECIPE_H
#define DOPPIO_TOOLS_DRIVER_RECIPE_H

#include "tools/driver/Options.h"

namespace doppio::driver {

// These throw ModelError.

/// The stage that has run last.
const Stage &stageOf(mlir::ModuleOp module);
void recordStage(mlir::ModuleOp module, const Stage &stage);

StageOptions optionsOf(mlir::ModuleOp module);
/// The options that are given replace the module's own, or are refused if their stage has run.
void recordOptions(mlir::ModuleOp module, const PipelineOptions &options);

} // namespace doppio::driver

#endif
