// Values inside an entry that are returned too, to see where a difference starts.

#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_PROBES_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_PROBES_H

#include "ir/Ops.h"

namespace doppio::verification {

struct Probe {
  /// Its operation's place in the entry as the stage `entries` leaves it, which is the same in each
  /// compilation.
  unsigned position, result;
  /// Empty in a model that names no values.
  std::string name;
  bool isGradient;
  /// Whether a tiny change of the node's operands can change the value by much.
  bool isDiscontinuous;
};

/// For ImportOptions::noteValue: keeps the name on the value's operation.
void nameValue(llvm::StringRef name, mlir::Value value);

/// The nodes' values and the gradients, in the model's order. A loop or a branch is one node.
std::vector<Probe> listProbes(mlir::func::FuncOp entry);

/// Returns the values ahead of the entry's own results.
void expose(mlir::func::FuncOp entry, llvm::ArrayRef<Probe> probes);

} // namespace doppio::verification

#endif
