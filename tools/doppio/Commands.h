#ifndef DOPPIO_TOOLS_DOPPIO_COMMANDS_H
#define DOPPIO_TOOLS_DOPPIO_COMMANDS_H

#include "llvm/Support/CommandLine.h"

namespace doppio {

enum ExitStatus : uint8_t { kSuccess = 0, kError = 1, kWrongCall = 2 };

// Functions, since the flags of several files name them while the program starts.
llvm::cl::SubCommand &compileCommand();
llvm::cl::SubCommand &inspectCommand();
llvm::cl::SubCommand &verifyCommand();
llvm::cl::SubCommand &opsCommand();
/// The flags that `--help` shows.
llvm::cl::OptionCategory &ownFlags();

/// An option of these commands.
template <typename Option, llvm::cl::SubCommand &(*...commands)()>
struct FlagOf : Option {
  template <typename... Modifiers>
  explicit FlagOf(const Modifiers &...modifiers)
      : Option(modifiers..., llvm::cl::sub(commands())..., llvm::cl::cat(ownFlags())) {}
};

// These need the command line parsed.
ExitStatus runCompileCommand();
ExitStatus runInspectCommand();
ExitStatus runVerifyCommand();
ExitStatus runOpsCommand();

/// Prints what is wrong with the call.
ExitStatus refuseCall(const llvm::cl::SubCommand &command, llvm::StringRef problem);
/// Prints a ModelError from `work`, or a lack of memory, as an error in `file`.
ExitStatus reportingErrors(llvm::StringRef file, llvm::function_ref<ExitStatus()> work);

} // namespace doppio

#endif
