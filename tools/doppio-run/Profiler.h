// Gathers the steps that a library reports, and adds them up.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_PROFILER_H
#define DOPPIO_TOOLS_DOPPIO_RUN_PROFILER_H

#include "runtime/include/doppio.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace doppio::run {

struct Node {
  std::string_view phase, name, type, modulePath;
};

/// Reads the `nodes` of a doppio_step.
std::vector<Node> readNodes(const char *nodes);

/// One step, on one thread.
struct Span : doppio_step {
  /// The calling thread is 0.
  size_t thread;
  /// The number, among the call's steps of depth 0, of this one or of its loop.
  size_t outer;

  int64_t duration() const { return end_ns - begin_ns; }
};

/// The steps that have one name and the same nodes. The figures are means over the calls.
struct KernelTime {
  const char *name = nullptr, *nodes = nullptr;
  bool inParallelLoop = false;
  /// The time of a parallel loop is divided among its steps, by what they took on all threads.
  double ms = 0;
  double calls = 0, flops = 0;
};

/// A process may have only one.
class Profiler {
public:
  /// This thread is the one that will call the instance.
  Profiler() { laneOfThisThread(); }

  /// A doppio_observer.
  static void observe(void *profiler, const doppio_step *step) noexcept;

  /// Adds the steps of the call that has just returned, if there is one, to the figures.
  void finishCall();
  /// Forgets all calls.
  void reset();

  /// The slowest first.
  std::vector<KernelTime> kernels() const;
  /// The steps of the call that noise disturbed least, in the order in which they began.
  std::vector<Span> fastestCall() const;

private:
  /// Each thread has its own, so that none waits for another.
  struct alignas(64) Lane {
    size_t number;
    std::vector<Span> spans;
  };
  Lane &laneOfThisThread();
  void add(const std::vector<Span> &spans);

  std::mutex lanesLock;
  std::deque<Lane> lanes;
  size_t outerSteps = 0;
  std::atomic<bool> lackedMemory = false;

  int64_t calls = 0;
  /// Sums over the calls, by the address of the name.
  std::unordered_map<const char *, KernelTime> totals;
  std::vector<Span> fastest;
  int64_t fastestNs = INT64_MAX;
};

} // namespace doppio::run

#endif
