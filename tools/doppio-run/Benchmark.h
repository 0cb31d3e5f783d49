// Times repeated calls.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_BENCHMARK_H
#define DOPPIO_TOOLS_DOPPIO_RUN_BENCHMARK_H

#include "tools/doppio-run/Ranks.h"

#include <cstdint>
#include <functional>

namespace doppio::run {

/// The times are those of one call, in milliseconds.
struct Timing {
  int64_t calls;
  double first; ///< Allocates, starts threads and pages the weights in; not among the rest.
  double min, median, mean, p90, max;
};

struct Work {
  std::function<void()> call;
  /// Comes before each call, and is not timed. It may be empty.
  std::function<void()> prepare;
  /// Comes before the calls that count.
  std::function<void()> endWarmUp;
};

/// Warms up, and then times calls for about a second, and at least `leastCalls` of them.
Timing benchmark(const Work &work, int64_t leastCalls, const Ranks &ranks);

} // namespace doppio::run

#endif
