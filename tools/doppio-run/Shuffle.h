// The order of a data set's samples.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_SHUFFLE_H
#define DOPPIO_TOOLS_DOPPIO_RUN_SHUFFLE_H

#include <cstdint>
#include <span>

namespace doppio::run {

/// Unlike std::shuffle, it does the same in every build, so that any build can resume a run.
void shuffle(std::span<int64_t> items, uint64_t seed, uint64_t epoch);

} // namespace doppio::run

#endif
