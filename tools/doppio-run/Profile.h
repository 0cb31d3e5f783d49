// A profile as a table, as JSON, and as a trace.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_PROFILE_H
#define DOPPIO_TOOLS_DOPPIO_RUN_PROFILE_H

#include "tools/doppio-run/Profiler.h"

#include <iosfwd>
#include <span>
#include <string>

namespace doppio::run {

/// `callMs` is the mean time of a call, of which the shares are.
void printProfile(std::ostream &out, std::span<const KernelTime> kernels, double callMs);
/// An array.
std::string profileAsJson(std::span<const KernelTime> kernels, double callMs);

/// In Chrome's trace event format. Writes the whole file or nothing.
void writeTrace(const std::string &path, std::string_view title, std::span<const Span> spans);

} // namespace doppio::run

#endif
