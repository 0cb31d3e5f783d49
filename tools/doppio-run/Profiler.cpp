#include "tools/doppio-run/Profiler.h"

#include <algorithm>
#include <functional>
#include <new>
#include <tuple>

namespace doppio::run {

std::vector<Node> readNodes(const char *nodes) {
  auto next = [&] {
    std::string_view text = nodes;
    nodes += text.size() + 1;
    return text;
  };
  std::vector<Node> list;
  while (*nodes)
    list.push_back({next(), next(), next(), next()});
  return list;
}

Profiler::Lane &Profiler::laneOfThisThread() {
  thread_local Lane *lane = nullptr;
  if (!lane) {
    std::lock_guard lock(lanesLock);
    lanes.push_back({lanes.size()});
    lane = &lanes.back();
  }
  return *lane;
}

void Profiler::observe(void *profiler, const doppio_step *step) noexcept {
  auto &self = *static_cast<Profiler *>(profiler);
  try {
    Lane &lane = self.laneOfThisThread();
    lane.spans.push_back({*step, lane.number, self.outerSteps});
  } catch (const std::exception &) {
    self.lackedMemory = true;
  }
  if (step->depth == 0)
    ++self.outerSteps;
}

void Profiler::add(const std::vector<Span> &spans) {
  std::vector<double> outerNs(outerSteps), innerNs(outerSteps);
  for (const Span &span : spans)
    (span.depth ? innerNs : outerNs)[span.outer] += span.duration();
  for (const Span &span : spans) {
    bool isDivided = innerNs[span.outer] > 0;
    if (span.depth == 0 && isDivided)
      continue;
    KernelTime &total = totals[span.name];
    total.name = span.name;
    total.nodes = span.nodes;
    total.inParallelLoop |= span.depth > 0;
    total.ms += span.duration() * (isDivided ? outerNs[span.outer] / innerNs[span.outer] : 1) / 1e6;
    total.calls += 1;
    total.flops += span.flops;
  }
}

void Profiler::finishCall() {
  if (lackedMemory)
    throw std::bad_alloc();
  if (outerSteps == 0)
    return;
  const std::vector<Span> &own = lanes.front().spans;
  int64_t duration = own.back().end_ns - std::ranges::find(own, 0, &Span::depth)->begin_ns;
  std::vector<Span> spans;
  for (Lane &lane : lanes) {
    spans.insert(spans.end(), lane.spans.begin(), lane.spans.end());
    lane.spans.clear();
  }
  add(spans);
  ++calls;
  outerSteps = 0;
  if (duration < fastestNs) {
    fastestNs = duration;
    fastest = std::move(spans);
  }
}

void Profiler::reset() {
  finishCall();
  calls = 0;
  totals.clear();
  fastestNs = INT64_MAX;
}

std::vector<KernelTime> Profiler::kernels() const {
  std::vector<KernelTime> list;
  for (auto [name, kernel] : totals) {
    for (double *figure : {&kernel.ms, &kernel.calls, &kernel.flops})
      *figure /= calls;
    list.push_back(kernel);
  }
  std::ranges::sort(list, std::greater(), &KernelTime::ms);
  return list;
}

std::vector<Span> Profiler::fastestCall() const {
  std::vector<Span> spans = fastest;
  std::ranges::stable_sort(spans, {},
                           [](const Span &span) { return std::tuple(span.begin_ns, span.depth); });
  return spans;
}

} // namespace doppio::run
