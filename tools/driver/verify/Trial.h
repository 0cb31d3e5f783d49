#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_TRIAL_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_TRIAL_H

#include "tools/driver/verify/Reference.h"

namespace doppio::verification {

/// A call of an entry, and what the evaluator makes of it.
struct Trial {
  mlir::func::FuncOp entry;
  std::vector<Input> inputs;
  /// The probes of `expected`.
  llvm::SmallVector<Probe> gradients;
  Outcome expected;
  bool hasSlack = false;
};

/// Takes the inputs that the .npz `file` has, if it is not empty, and draws the others. `names`
/// lacks the carried ones. Throws if the evaluator refuses all that it draws.
Trial prepareTrial(Reference &reference, mlir::func::FuncOp entry, std::vector<std::string> names,
                   const std::string &file, uint64_t seed);

/// Whether there are elements in the outputs that are not NaN, and so can show a difference.
bool hasNumbers(const Outcome &outcome);

} // namespace doppio::verification

#endif
