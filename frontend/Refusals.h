#ifndef DOPPIO_FRONTEND_REFUSALS_H
#define DOPPIO_FRONTEND_REFUSALS_H

#include "frontend/Import.h"

namespace doppio::frontend {

/// What an import meets that goes on behind each node that fails.
struct Refusals {
  struct Node {
    std::string name, operatorName, reason;
  };

  /// `error` is the importer's whole message.
  void add(llvm::StringRef node, llvm::StringRef operatorName, llvm::StringRef error);

  /// In the model's order, and only those whose operator has a definition.
  std::vector<Node> nodes;
  /// The number of nodes that could not be tried, for want of an input.
  int64_t untried = 0;
};

/// Tries each node that the results need. Throws ModelError if it cannot tell which those are.
Refusals findRefusals(const ImportOptions &options);

} // namespace doppio::frontend

#endif
