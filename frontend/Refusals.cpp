#include "frontend/Refusals.h"

namespace doppio::frontend {

void Refusals::add(llvm::StringRef node, llvm::StringRef operatorName, llvm::StringRef error) {
  // A message starts with the node at fault, which may be one inside this, and ends with its
  // inputs.
  if (llvm::StringRef rest = error; rest.consume_front(("node '" + node + "' (").str()))
    error = rest.split("): ").second;
  nodes.push_back({node.str(), operatorName.str(), error.split("\n  ").first.str()});
}

} // namespace doppio::frontend
