#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_VERIFY_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_VERIFY_H

#include "tools/driver/Options.h"
#include "tools/driver/verify/Call.h"
#include "tools/driver/verify/Cause.h"
#include "tools/driver/verify/Comparison.h"

namespace doppio::verification {

struct VerifyOptions : driver::PipelineOptions {
  /// An .npz file. Inputs that it lacks are random.
  std::string inputs;
  /// By default all.
  std::string entry;
  std::optional<double> tolerance;
  /// If not empty, where the library and its header are left.
  std::string keptLibrary;
};

/// One call of one library.
struct Report {
  llvm::StringRef entry, processor;
  llvm::ArrayRef<Input> inputs;
  /// The library's, with a comparison for each.
  llvm::ArrayRef<Output> outputs;
  std::vector<Comparison> comparisons;
  double tolerance;
  /// Whether the differences have a harmless cause.
  bool isExplained = false;
};

/// Compiles the model for each of the CPUs, and compares each entry with the evaluator where this
/// machine can run it. `report` hears of each call, and then `explain` if there is a difference.
/// Throws ModelError.
void verify(const VerifyOptions &options, llvm::function_ref<void(const Report &)> report,
            llvm::function_ref<void(const Cause &)> explain);

} // namespace doppio::verification

#endif
