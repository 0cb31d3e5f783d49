#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_REFERENCE_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_REFERENCE_H

#include "tools/driver/Pipeline.h"
#include "tools/driver/verify/Call.h"
#include "tools/driver/verify/Probes.h"

namespace doppio::verification {

/// The model as the evaluator runs it: after the stage `entries`, with gradients and optimizer
/// steps spelled out and nothing optimised. The arrays that it gives must not outlive it.
class Reference {
public:
  /// Throws if the model cannot be imported, or cannot be run here.
  explicit Reference(driver::PipelineOptions options);

  llvm::SmallVector<mlir::func::FuncOp> entries();
  /// Not in IR that was printed after the stage `entries`.
  bool canBeProbed() const { return isFresh; }

  /// Sees a probe's value before its readers do, and may replace it by one of its type.
  using Observer = llvm::function_ref<void(size_t probe, mlir::Location, Array &)>;

  /// Each call starts from the first state.
  Outcome call(mlir::func::FuncOp entry, llvm::ArrayRef<Input> inputs,
               llvm::ArrayRef<Probe> probes = {}, Observer observer = nullptr);

private:
  mlir::OwningOpRef<mlir::ModuleOp> spellOut(llvm::StringRef entry, llvm::ArrayRef<Probe> probes);

  driver::PipelineOptions options;
  driver::Pipeline pipeline;
  bool isFresh;
};

} // namespace doppio::verification

#endif
