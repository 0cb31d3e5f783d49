// It needs no library, so that doppio-run, which links no LLVM, suggests names by the same rule.

#ifndef DOPPIO_IR_LIKENESS_H
#define DOPPIO_IR_LIKENESS_H

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace doppio::likeness {

/// Twice the number of edits, the difference in length, and the candidate. The least is the
/// likeliest.
using Rank = std::tuple<size_t, size_t, std::string>;

/// Neither case nor the dashes of a flag make two names more or less alike.
inline std::string plain(std::string_view name) {
  std::string letters(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  for (char &letter : letters)
    if (letter >= 'A' && letter <= 'Z')
      letter += 'a' - 'A';
  return letters;
}

inline size_t editDistance(std::string_view a, std::string_view b) {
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

/// Nothing unless `candidate` is a few edits away from `typed`, or contains it.
inline std::optional<Rank> rank(std::string_view typed, std::string_view candidate) {
  // Shorter names are a part of too many others. Longer ones are slow to compare.
  constexpr size_t kShortestPart = 3, kLongestTyped = 1000;
  std::string name = plain(typed), other = plain(candidate);
  if (candidate == typed || name.empty() || other.empty() || name.size() > kLongestTyped)
    return std::nullopt;
  // Two swapped letters count as two edits, which a name of four letters may have.
  size_t limit = std::min({(name.size() + 2) / 3, name.size() - 1, other.size() - 1});
  size_t gap = std::max(name.size(), other.size()) - std::min(name.size(), other.size());
  size_t edits = gap > limit ? gap : editDistance(name, other);
  if (edits > limit && (name.size() < kShortestPart || other.find(name) == std::string::npos))
    return std::nullopt;
  // A name that was cut short is likelier than one with two slips, but not than one with one.
  bool isStart = name.size() >= kShortestPart && other.starts_with(name);
  return Rank(std::min(2 * edits, isStart ? 3 : 2 * limit + 2), gap, candidate);
}

} // namespace doppio::likeness

#endif
