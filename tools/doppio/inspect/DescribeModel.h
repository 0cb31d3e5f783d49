#ifndef DOPPIO_TOOLS_DOPPIO_INSPECT_DESCRIBEMODEL_H
#define DOPPIO_TOOLS_DOPPIO_INSPECT_DESCRIBEMODEL_H

#include "tools/driver/Options.h"
#include "llvm/Support/JSON.h"

namespace doppio {

/// With the fields that docs/command-line.md lists. A model that does not import is described as
/// far as its files tell. Throws ModelError if they cannot be read, or the flags do not fit them.
llvm::json::Object describeModel(const driver::PipelineOptions &options);

} // namespace doppio

#endif
