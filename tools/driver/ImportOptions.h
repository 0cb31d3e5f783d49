#ifndef DOPPIO_TOOLS_DRIVER_IMPORTOPTIONS_H
#define DOPPIO_TOOLS_DRIVER_IMPORTOPTIONS_H

#include "tools/driver/Options.h"

namespace doppio::driver {

/// `options.source`, with what follows from the other options. Throws ModelError.
frontend::ImportOptions importOptions(const PipelineOptions &options);

} // namespace doppio::driver

#endif
