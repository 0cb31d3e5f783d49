#include "tools/doppio-run/Benchmark.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace doppio::run {
namespace {

constexpr double warmUpMs = 200, measureMs = 1000;

// Very short calls are timed in batches, or the clock would be much of what is measured.
constexpr double shortestSampleMs = 0.01;

// With fewer, the median of a slow model would not be spared one disturbance.
constexpr size_t leastSamples = 3;

/// The ranks agree on the time, and so on how many more calls they make.
double timeCalls(const std::function<void()> &call, int64_t count, const Ranks &ranks) {
  auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < count; ++i)
    call();
  std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  return ranks.mean(time.count());
}

double quantile(const std::vector<double> &sorted, double fraction) {
  double position = fraction * (sorted.size() - 1), below = std::floor(position);
  return std::lerp(sorted[below], sorted[std::ceil(position)], position - below);
}

} // namespace

Timing benchmark(const std::function<void()> &call, int64_t leastCalls, const Ranks &ranks) {
  double first = timeCalls(call, 1, ranks);
  int64_t batch = 1;
  for (double spent = first; spent < warmUpMs;) {
    double time = timeCalls(call, batch, ranks);
    if (time < shortestSampleMs)
      batch *= 2;
    spent += time;
  }

  std::vector<double> samples;
  int64_t calls = 0;
  double total = 0;
  while (total < measureMs || calls < leastCalls || samples.size() < leastSamples) {
    double time = timeCalls(call, batch, ranks);
    samples.push_back(time / batch);
    calls += batch;
    total += time;
  }

  std::ranges::sort(samples);
  return {.calls = calls,
          .first = first,
          .min = samples.front(),
          .median = quantile(samples, 0.5),
          .mean = total / calls,
          .p90 = quantile(samples, 0.9),
          .max = samples.back()};
}

} // namespace doppio::run
