#ifndef DOPPIO_TOOLS_DOPPIO_PROGRESS_H
#define DOPPIO_TOOLS_DOPPIO_PROGRESS_H

#include "tools/driver/Options.h"

#include <memory>

namespace doppio {

/// While it lives, a long compile with `options` shows its progress, if on a terminal. Notes and
/// warnings take the line's place. Before anything else is printed, this must be gone, or the hook
/// must have heard that all is done.
class Progress {
public:
  explicit Progress(driver::PipelineOptions &options);
  ~Progress();
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;

private:
  class Line;
  /// Shared with the hooks, which may outlive this. Null if nothing is to be shown.
  std::shared_ptr<Line> line;
};

} // namespace doppio

#endif
