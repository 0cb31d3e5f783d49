#ifndef DOPPIO_TOOLS_DOPPIO_HELP_H
#define DOPPIO_TOOLS_DOPPIO_HELP_H

#include "tools/doppio/Commands.h"

namespace doppio {

struct Command {
  llvm::cl::SubCommand &flags;
  ExitStatus (*run)();
  /// What follows the command's name in a call, and the heading of its own flags.
  llvm::StringRef usage, heading;
  /// Whole calls. The first is also in the help of the program.
  std::vector<llvm::StringRef> examples;
};

void printHelp(llvm::ArrayRef<Command> commands);
void printHelp(const Command &command);

/// The flags of `command` that a user may know of.
std::vector<FlagInfo> visibleFlags(llvm::cl::SubCommand &command);
/// `-o` or `--emit`
std::string spellFlag(llvm::StringRef name);
/// The words that `flag` takes, if it takes one of several.
std::vector<llvm::StringRef> choicesOf(const FlagInfo &flag);
/// "cpu or cuda"
std::string listAlternatives(llvm::ArrayRef<llvm::StringRef> words);

} // namespace doppio

#endif
