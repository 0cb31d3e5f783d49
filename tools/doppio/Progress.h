#ifndef DOPPIO_TOOLS_DOPPIO_PROGRESS_H
#define DOPPIO_TOOLS_DOPPIO_PROGRESS_H

#include "tools/driver/Options.h"

namespace doppio {

/// While it lives, a long compile with `options` shows its progress, if on a terminal.
class Progress {
public:
  explicit Progress(driver::PipelineOptions &options) {}
};

} // namespace doppio

#endif
