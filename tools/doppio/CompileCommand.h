#ifndef DOPPIO_TOOLS_DOPPIO_COMPILECOMMAND_H
#define DOPPIO_TOOLS_DOPPIO_COMPILECOMMAND_H

#include "llvm/Support/CommandLine.h"

namespace doppio {

enum ExitStatus : uint8_t { kSuccess = 0, kError = 1, kWrongCall = 2 };

extern llvm::cl::SubCommand compileCommand;
extern llvm::cl::OptionCategory compileFlags;

/// Needs the command line parsed.
ExitStatus runCompileCommand();

} // namespace doppio

#endif
