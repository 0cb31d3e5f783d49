#ifndef DOPPIO_TOOLS_DOPPIO_ARGUMENTS_H
#define DOPPIO_TOOLS_DOPPIO_ARGUMENTS_H

#include "tools/doppio/Help.h"

namespace doppio {

/// Answers a call for help or the version, refuses a wrong call, or else sets the flags and runs
/// the command. `arguments` starts with the program.
ExitStatus runCommandLine(llvm::ArrayRef<const char *> arguments, llvm::ArrayRef<Command> commands);

} // namespace doppio

#endif
