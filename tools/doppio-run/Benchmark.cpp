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

/// In milliseconds.
struct Spent {
  double inCalls, inAll;
};

/// The ranks agree on the times, and so on how many more calls they make.
Spent timeCalls(const Work &work, int64_t count, const Ranks &ranks) {
  using Clock = std::chrono::steady_clock;
  auto since = [](Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  double preparing = 0;
  Clock::time_point start = Clock::now();
  for (int64_t i = 0; i < count; ++i) {
    if (work.prepare) {
      Clock::time_point pause = Clock::now();
      work.prepare();
      preparing += since(pause);
    }
    work.call();
  }
  double all = ranks.mean(since(start));
  return {work.prepare ? all - ranks.mean(preparing) : all, all};
}

double quantile(const std::vector<double> &sorted, double fraction) {
  double position = fraction * (sorted.size() - 1), below = std::floor(position);
  return std::lerp(sorted[below], sorted[std::ceil(position)], position - below);
}

} // namespace

Timing benchmark(const Work &work, int64_t leastCalls, const Ranks &ranks) {
  double first = timeCalls(work, 1, ranks).inCalls;
  int64_t batch = 1;
  for (double spent = first; spent < warmUpMs;) {
    double time = timeCalls(work, batch, ranks).inAll;
    if (time < shortestSampleMs)
      batch *= 2;
    spent += time;
  }
  work.endWarmUp();

  std::vector<double> samples;
  int64_t calls = 0;
  double total = 0;
  for (double spent = 0;
       spent < measureMs || calls < leastCalls || samples.size() < leastSamples;) {
    Spent time = timeCalls(work, batch, ranks);
    samples.push_back(time.inCalls / batch);
    calls += batch;
    total += time.inCalls;
    spent += time.inAll;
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
