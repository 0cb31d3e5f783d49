#include "tools/doppio-run/Suggestion.h"

#include "ir/Likeness.h"

namespace doppio::run {

std::optional<std::string> closestName(std::string_view typed,
                                       std::span<const std::string> candidates) {
  std::vector<likeness::Rank> ranks;
  for (const std::string &candidate : candidates)
    if (std::optional<likeness::Rank> rank = likeness::rank(typed, candidate))
      ranks.push_back(*rank);
  if (ranks.empty())
    return std::nullopt;
  return std::get<std::string>(std::ranges::min(ranks));
}

std::string didYouMean(std::string_view typed, std::span<const std::string> candidates) {
  std::optional<std::string> closest = closestName(typed, candidates);
  return closest ? "; did you mean '" + *closest + "'?" : "";
}

} // namespace doppio::run
