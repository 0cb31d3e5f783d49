#include "tools/doppio-run/Shuffle.h"

#include <random>
#include <utility>

namespace doppio::run {

// The standard fixes what its engines and seed_seq give, but not its distributions. The bias of the
// remainder is at most the count over 2^64.
void shuffle(std::span<int64_t> items, uint64_t seed, uint64_t epoch) {
  std::seed_seq words{seed, seed >> 32, epoch, epoch >> 32};
  std::mt19937_64 random(words);
  for (size_t count = items.size(); count > 1; --count)
    std::swap(items[count - 1], items[random() % count]);
}

} // namespace doppio::run
