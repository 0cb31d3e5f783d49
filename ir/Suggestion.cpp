#include "ir/Suggestion.h"

#include "ir/Likeness.h"

using llvm::StringRef;

namespace doppio {

void Suggestion::consider(StringRef candidate) {
  std::optional<likeness::Rank> rank = likeness::rank(typed, candidate);
  if (rank && (!best || rank < best))
    best = std::move(rank);
}

std::string Suggestion::str() const {
  return best ? "; did you mean '" + std::get<std::string>(*best) + "'?" : "";
}

} // namespace doppio
