// What doppio-run prints on standard output.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_REPORT_H
#define DOPPIO_TOOLS_DOPPIO_RUN_REPORT_H

#include "tools/doppio-run/Benchmark.h"
#include "tools/npz/Npz.h"

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

namespace doppio::run {

/// One line for each: its name, its type and its first values.
void printResults(std::ostream &out, std::span<const npz::NamedArray> results);

void printTiming(std::ostream &out, std::string_view model, std::string_view entry,
                 const Timing &timing, size_t workingBytes);

/// `kernels` is JSON already, or empty.
void printTimingAsJson(std::ostream &out, std::string_view model, std::string_view entry,
                       const Timing &timing, size_t workingBytes, std::string_view kernels);

/// What one command did of an epoch: its steps from `firstStep` up to `endStep`.
struct EpochReport {
  int64_t epoch, numEpochs; ///< The first epoch is 1.
  int64_t firstStep, endStep, stepsPerEpoch, samplesPerStep;
  double loss, seconds;

  std::string title() const;
};

void printEpoch(std::ostream &out, const EpochReport &report);

/// Throws if any of the output was lost.
void flushStandardOutput();

} // namespace doppio::run

#endif
