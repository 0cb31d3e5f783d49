#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_CAUSE_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_CAUSE_H

#include "tools/driver/verify/Trial.h"

namespace doppio::verification {

struct Cause {
  std::string message;
  /// The library is right, and only falls on the other side of a step.
  bool isHarmless = false;
};

/// Says where the difference between `actual` and what the trial expects comes from. It compiles
/// the model again with `options`, once or more.
Cause findCause(Reference &reference, const driver::PipelineOptions &options, const Trial &trial,
                const Outcome &actual, double tolerance);

} // namespace doppio::verification

#endif
