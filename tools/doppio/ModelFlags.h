#ifndef DOPPIO_TOOLS_DOPPIO_MODELFLAGS_H
#define DOPPIO_TOOLS_DOPPIO_MODELFLAGS_H

#include "tools/driver/Options.h"

namespace doppio {

/// What is wrong with the flags that name the model and say what to make of it, or nothing.
std::string findWrongModelFlags();
driver::PipelineOptions readModelFlags();

} // namespace doppio

#endif
