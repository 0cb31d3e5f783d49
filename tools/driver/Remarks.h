#ifndef DOPPIO_TOOLS_DRIVER_REMARKS_H
#define DOPPIO_TOOLS_DRIVER_REMARKS_H

#include "tools/driver/Options.h"

namespace doppio::driver {

/// Sends the remarks that `options` asks for to its `note`. `options` must outlive the context.
void enableRemarks(mlir::MLIRContext &context, const PipelineOptions &options);

} // namespace doppio::driver

#endif
