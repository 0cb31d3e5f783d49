#ifndef DOPPIO_TOOLS_DRIVER_PIPELINE_H
#define DOPPIO_TOOLS_DRIVER_PIPELINE_H

#include "tools/driver/Options.h"

namespace doppio::driver {

/// One model on its way through the stages, for one CPU. Its functions throw ModelError.
class Pipeline {
public:
  /// Imports the model. `options` must outlive this. An empty `cpuName` is the default.
  Pipeline(const PipelineOptions &options, llvm::StringRef cpuName);
  /// For the one CPU that `options` may name.
  explicit Pipeline(const PipelineOptions &options);

  mlir::ModuleOp module() { return *ir; }
  /// The stage that has run last.
  const Stage &lastStage();
  /// Runs the stages that have not run yet, up to and with this one.
  void runThrough(llvm::StringRef stageName);

private:
  void dump();

  const PipelineOptions &options;
  std::string dumpFolder;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> ir;
};

} // namespace doppio::driver

#endif
