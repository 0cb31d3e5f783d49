// All that one command does with a library, from loading it to writing the files.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_COMMAND_H
#define DOPPIO_TOOLS_DOPPIO_RUN_COMMAND_H

#include "tools/doppio-run/Options.h"
#include "tools/doppio-run/Ranks.h"

namespace doppio::run {

void runCommand(const Options &options, const Ranks &ranks);

} // namespace doppio::run

#endif
