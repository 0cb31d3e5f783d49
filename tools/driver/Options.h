#ifndef DOPPIO_TOOLS_DRIVER_OPTIONS_H
#define DOPPIO_TOOLS_DRIVER_OPTIONS_H

#include "frontend/Import.h"
#include "ir/Gpu.h"
#include "tools/driver/Stages.h"
#include "llvm/ADT/StringSet.h"

namespace doppio::driver {

struct CudaOptions {
  std::string gpu = "sm_80";
  Precision precision = Precision::F32;
  bool isDeterministic = false;
};

/// Regular expressions for the categories of remarks to report. An empty one matches none.
struct RemarkFilters {
  std::string all, passed, missed;
};

/// Which model to read, and what the stages make of it.
struct PipelineOptions {
  /// `importOptions` adds what follows from `inputsLike` and `stages`.
  frontend::ImportOptions source;
  /// If not empty: an .npz file whose arrays give the types of inputs.
  std::string inputsLike;
  StageOptions stages;
  /// The names of the flags that were spelled out. Even at its default, each of these overrides
  /// what printed IR has recorded, or is refused.
  llvm::StringSet<> givenFlags;
  /// Hears what the compiler has decided, such as which weights it trains.
  std::function<void(llvm::StringRef)> note = [](llvm::StringRef) {};
  /// Hears each step before it starts, and how much of the work is then done, from 0 to 1.
  std::function<void(llvm::StringRef step, double done)> progress = [](llvm::StringRef, double) {};
  /// By default this machine's; but for a GPU, whose host does little, any CPU.
  std::string triple;
  std::vector<std::string> cpus;
  /// For tests: tiles as for AVX-512, whatever the CPU's vectors.
  bool hasWideVectors = false;
  bool keepsDenormals = false;
  /// Nothing for a CPU library.
  std::optional<CudaOptions> cuda;

  /// Checks the IR after every pass, and not only after the import.
  bool verifyEach = false;
  /// If not empty: a folder that gets the IR after each stage.
  std::string dumpFolder;
  /// Whether printed IR holds the weights.
  bool keepWeights = false;
  RemarkFilters remarks;
  /// Called after each stage that runs. It may edit the module.
  std::function<void(llvm::StringRef stage, mlir::ModuleOp)> afterStage = [](llvm::StringRef,
                                                                             mlir::ModuleOp) {};
  /// Called before passes run, to add instrumentation.
  std::function<void(mlir::PassManager &)> instrument = [](mlir::PassManager &) {};
};

} // namespace doppio::driver

#endif
