// What doppio-run prints on standard output.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_REPORT_H
#define DOPPIO_TOOLS_DOPPIO_RUN_REPORT_H

#include "tools/doppio-run/Benchmark.h"
#include "tools/doppio-run/npz/Npz.h"

#include <iosfwd>
#include <span>
#include <string_view>

namespace doppio::run {

/// One line for each: its name, its type and its first values.
void printResults(std::ostream &out, std::span<const npz::NamedArray> results);

void printTiming(std::ostream &out, std::string_view model, std::string_view entry,
                 const Timing &timing);

void printTimingAsJson(std::ostream &out, std::string_view model, std::string_view entry,
                       const Timing &timing);

} // namespace doppio::run

#endif
