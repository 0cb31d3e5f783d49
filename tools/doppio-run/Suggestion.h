// What a mistyped name stands for.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_SUGGESTION_H
#define DOPPIO_TOOLS_DOPPIO_RUN_SUGGESTION_H

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace doppio::run {

/// The candidate that is the fewest edits away from `typed` or contains it, if any is close.
std::optional<std::string> closestName(std::string_view typed,
                                       std::span<const std::string> candidates);

/// The end of a message: "; did you mean '--bench'?", or nothing if no candidate is close.
std::string didYouMean(std::string_view typed, std::span<const std::string> candidates);

} // namespace doppio::run

#endif
