#ifndef DOPPIO_TOOLS_DOPPIO_DEBUGGING_H
#define DOPPIO_TOOLS_DOPPIO_DEBUGGING_H

#include "mlir/Support/Timing.h"
#include "tools/driver/Options.h"

namespace doppio {

/// Before the command line is parsed.
void registerMlirFlags();
/// Whether one of MLIR's flags asks for the IR before or after passes.
bool printsBetweenPasses();
/// What is wrong with the filters for remarks, or nothing.
std::string findWrongRemarkFlags();

/// While it lives, a compile with `options` obeys MLIR's debugging flags and those for remarks. At
/// its end it prints the times, if they are asked for.
class Debugging {
public:
  explicit Debugging(driver::PipelineOptions &options);

private:
  mlir::DefaultTimingManager times;
  /// `step` times what is not a pass.
  mlir::TimingScope whole, step;
};

} // namespace doppio

#endif
