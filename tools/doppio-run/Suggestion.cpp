#include "tools/doppio-run/Suggestion.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace doppio::run {
namespace {

/// Neither case nor the dashes of a flag make two names more or less alike.
std::string plain(std::string_view name) {
  std::string letters(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  for (char &letter : letters)
    letter = char(std::tolower(static_cast<unsigned char>(letter)));
  return letters;
}

size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != b[i - 1])});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

} // namespace

std::optional<std::string> closestName(std::string_view typed,
                                       std::span<const std::string> candidates) {
  std::string name = plain(typed);
  std::optional<std::string> closest;
  // Two swapped letters count as two edits, which a name of four letters may have.
  double nearest = std::min((name.size() + 2) / 3 + 1, name.size());
  for (const std::string &candidate : candidates) {
    std::string other = plain(candidate);
    double edits = editDistance(name, other);
    // A name that was cut short is likelier than two slips, and less likely than one.
    if (name.size() >= 3 && other.starts_with(name))
      edits = std::min(edits, 1.5);
    if (edits < nearest) {
      nearest = edits;
      closest = candidate;
    }
  }
  return closest;
}

std::string didYouMean(std::string_view typed, std::span<const std::string> candidates) {
  std::optional<std::string> closest = closestName(typed, candidates);
  return closest ? "; did you mean '" + *closest + "'?" : "";
}

} // namespace doppio::run
