#ifndef DOPPIO_IR_SUGGESTION_H
#define DOPPIO_IR_SUGGESTION_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <tuple>

namespace doppio {

/// Finds what a mistyped name stands for, by the rule of Likeness.h. The order of the candidates
/// does not matter.
class Suggestion {
public:
  explicit Suggestion(llvm::StringRef typed) : typed(typed) {}

  void consider(llvm::StringRef candidate);
  template <typename Range>
  Suggestion &among(const Range &candidates) {
    for (const auto &candidate : candidates)
      consider(candidate);
    return *this;
  }

  /// The end of a message: "; did you mean 'fuse'?", or nothing if no candidate is close.
  std::string str() const;

private:
  std::string typed;
  /// A `likeness::Rank`.
  std::optional<std::tuple<size_t, size_t, std::string>> best;
};

template <typename Range>
std::string didYouMean(llvm::StringRef typed, const Range &candidates) {
  return Suggestion(typed).among(candidates).str();
}

} // namespace doppio

#endif
