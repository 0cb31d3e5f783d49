#include "tools/doppio-run/Report.h"

#include "tools/doppio-run/Elements.h"
#include "tools/doppio-run/Text.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>

namespace doppio::run {

void printResults(std::ostream &out, std::span<const npz::NamedArray> results) {
  constexpr size_t mostShown = 8;
  for (const auto &[name, array] : results) {
    out << name << ": " << array.type << " =";
    out << std::setprecision(array.type.element.isFloat() ? 6 : 20);
    size_t count = array.type.count();
    for (size_t i = 0; i < std::min(count, mostShown); ++i)
      out << ' ' << elementAt(array, i);
    out << (count == 0 ? " (empty)\n" : count > mostShown ? " ...\n" : "\n");
  }
}

void printTiming(std::ostream &out, std::string_view model, std::string_view entry,
                 const Timing &timing, size_t workingBytes) {
  out << std::setprecision(5) << model << ", entry " << entry << ": median " << timing.median
      << " ms over " << timing.calls << " calls\n"
      << "  min " << timing.min << ", mean " << timing.mean << ", 90th percentile " << timing.p90
      << ", max " << timing.max << ", first call " << timing.first << " ms\n"
      << "  working memory " << workingBytes << " bytes\n";
}

void printTimingAsJson(std::ostream &out, std::string_view model, std::string_view entry,
                       const Timing &timing, size_t workingBytes, std::string_view kernels) {
  out << std::setprecision(6) << "{\"model\": " << jsonString(model)
      << ", \"entry\": " << jsonString(entry) << ", \"calls\": " << timing.calls;
  const std::pair<const char *, double> times[] = {
      {"median", timing.median}, {"min", timing.min}, {"mean", timing.mean},
      {"p90", timing.p90},       {"max", timing.max}, {"first", timing.first}};
  for (auto [name, value] : times)
    out << ", \"" << name << "_ms\": " << value;
  out << ", \"arena_bytes\": " << workingBytes;
  if (!kernels.empty())
    out << ", \"kernels\": " << kernels;
  out << "}\n";
}

std::string EpochReport::title() const {
  return "epoch " + std::to_string(epoch) + '/' + std::to_string(numEpochs);
}

void printEpoch(std::ostream &out, const EpochReport &report) {
  int64_t steps = report.endStep - report.firstStep;
  std::ostringstream line;
  line << report.title() << ": loss " << report.loss << ", ";
  if (steps < report.stepsPerEpoch)
    line << "steps " << report.firstStep + 1 << " to " << report.endStep << " of "
         << report.stepsPerEpoch;
  else
    line << steps << (steps == 1 ? " step" : " steps");
  line << ", " << std::fixed << std::setprecision(1) << report.seconds << " s, "
       << std::llround(steps * report.samplesPerStep / report.seconds) << " samples/s\n";
  out << line.str() << std::flush;
}

void flushStandardOutput() {
  if (!std::cout.flush())
    throw std::runtime_error("cannot write to standard output");
}

} // namespace doppio::run
