#include "ir/Suggestion.h"

using llvm::StringRef;

namespace doppio {

/// Shorter names are a part of too many others.
static constexpr size_t kShortestPart = 3;

void Suggestion::consider(StringRef candidate) {
  if (candidate == typed)
    return;
  // Dashes that begin both, as those of a flag do, make them no more alike.
  StringRef name = StringRef(typed).ltrim('-'), other = candidate.ltrim('-');
  if (name.empty() || other.empty())
    return;
  // Two swapped letters count as two edits, which a name of four letters may have.
  size_t limit = std::min({(name.size() + 2) / 3, name.size() - 1, other.size() - 1});
  size_t edits = name.edit_distance_insensitive(other, /*AllowReplacements=*/true, limit + 1);
  if (edits > limit) {
    if (name.size() < kShortestPart || !other.contains_insensitive(name))
      return;
    edits = limit + 1;
  }
  std::tuple rank(edits, std::max(name.size(), other.size()) - std::min(name.size(), other.size()),
                  candidate.str());
  if (!best || rank < *best)
    best = std::move(rank);
}

std::string Suggestion::str() const {
  return best ? "; did you mean '" + std::get<std::string>(*best) + "'?" : "";
}

} // namespace doppio
