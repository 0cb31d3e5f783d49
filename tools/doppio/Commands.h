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

/// The headings of `--help`, in their order. `Own` has what a command shares with no other.
enum class FlagGroup : uint8_t { Own, Model, Target, Gradients, Optimizer, Code, Debugging };

/// One of doppio's flags, with what `cl::Option` does not tell of it.
struct FlagInfo {
  enum class Takes : uint8_t { Text, Number, Integer, Count };

  llvm::cl::Option *option;
  FlagGroup group;
  Takes takes = Takes::Text;
  /// Null unless the flag takes one of several words.
  const llvm::cl::generic_parser_base *choices = nullptr;
};

/// Those of each file are in the order of their definitions.
std::vector<FlagInfo> &allFlags();

/// An option of these commands.
template <FlagGroup group, typename Option, llvm::cl::SubCommand &(*...commands)()>
struct GroupedFlag : Option {
  template <typename... Modifiers>
  explicit GroupedFlag(const Modifiers &...modifiers)
      : Option(modifiers..., llvm::cl::sub(commands())...) {
    using Value = typename std::remove_cvref_t<decltype(this->getParser())>::parser_data_type;
    FlagInfo &info = allFlags().emplace_back(FlagInfo{this, group});
    if constexpr (std::is_enum_v<Value>)
      info.choices = &this->getParser();
    else if constexpr (std::is_floating_point_v<Value>)
      info.takes = FlagInfo::Takes::Number;
    else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>)
      info.takes = std::is_signed_v<Value> ? FlagInfo::Takes::Integer : FlagInfo::Takes::Count;
  }
};

template <typename Option, llvm::cl::SubCommand &(*...commands)()>
using FlagOf = GroupedFlag<FlagGroup::Own, Option, commands...>;

// These need the command line parsed.
ExitStatus runCompileCommand();
ExitStatus runInspectCommand();
ExitStatus runVerifyCommand();
ExitStatus runOpsCommand();

/// Prints what is wrong with the call. `command` may be the top level.
ExitStatus refuseCall(const llvm::cl::SubCommand &command, llvm::StringRef problem);
/// Prints `FILE: SEVERITY: MESSAGE` on standard error.
void printMessage(llvm::StringRef file, llvm::StringRef severity, llvm::StringRef message);
/// Prints a ModelError from `work`, or a lack of memory, as an error in `file`.
ExitStatus reportingErrors(llvm::StringRef file, llvm::function_ref<ExitStatus()> work);

} // namespace doppio

#endif
