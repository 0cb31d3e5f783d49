// LLVM's parser sets the flags, so that MLIR's work too. But its messages know nothing of doppio,
// and its suggestions come from all of LLVM's options, so the arguments are checked here first.

#include "tools/doppio/Arguments.h"

#include "Version.h"
#include "ir/Suggestion.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <utility>

using namespace llvm;

namespace doppio {

static bool asksForHelp(StringRef word) {
  return is_contained({"-h", "-help", "--help"}, word) || word.starts_with("--help-");
}

static bool asksForVersion(StringRef word) { return word == "--version" || word == "-version"; }

static ExitStatus printVersion() {
  outs() << "doppio " << kVersion << '\n';
  return kSuccess;
}

static std::string explainUnknownCommand(StringRef word, ArrayRef<Command> commands) {
  auto names = map_to_vector(commands, [](const Command &each) { return each.flags.getName(); });
  if (word == "run")
    return "there is no command 'run'; the program doppio-run runs a compiled library";
  if (word.starts_with("-"))
    return "name a command before '" + word.str() + "': " + listAlternatives(names) +
           Suggestion(word).among(names).among(std::array{"--help", "--version"}).str();
  if (sys::fs::is_regular_file(word))
    return "name a command before the file, as in 'doppio inspect " + word.str() + "'";
  return "there is no command '" + word.str() + "'; the commands are " + join(names, ", ") +
         didYouMean(word, names);
}

static std::string explainUnknownFlag(StringRef word, const Command &command,
                                      ArrayRef<Command> commands) {
  std::string typed = word.split('=').first.str();
  StringRef name = StringRef(typed).ltrim('-');
  std::string problem = "there is no flag '" + typed + "'";
  for (const Command &other : commands)
    if (other.flags.OptionsMap.contains(name))
      return "'" + typed + "' is a flag of 'doppio " + other.flags.getName().str() +
             "', and not of this command";
  Suggestion suggestion(typed);
  suggestion.consider("--help");
  for (const FlagInfo &flag : visibleFlags(command.flags))
    suggestion.consider(spellFlag(flag.option->ArgStr));
  if (name.starts_with("mlir"))
    for (StringRef other : make_first_range(cl::getRegisteredOptions()))
      if (other.starts_with("mlir-"))
        suggestion.consider(spellFlag(other));
  return problem + suggestion.str();
}

/// `value` is nothing if the command line ends where it should be.
static std::string findWrongValue(const cl::Option &option, std::optional<StringRef> value) {
  std::string name = spellFlag(option.ArgStr);
  auto flag = find_if(allFlags(), [&](const FlagInfo &each) { return each.option == &option; });
  std::vector<StringRef> choices =
      flag == allFlags().end() ? std::vector<StringRef>() : choicesOf(*flag);
  if (!value)
    return name + " needs a value" + (choices.empty() ? "" : ": " + listAlternatives(choices));
  auto refuse = [&](const std::string &wanted) {
    return name + " takes " + wanted + ", not '" + value->str() + "'" + didYouMean(*value, choices);
  };
  // By its letters it would be taken for 'cpu'.
  if (*value == "gpu" && is_contained(choices, "cuda"))
    return name + " takes " + listAlternatives(choices) + "; did you mean 'cuda'?";
  if (!choices.empty() && !is_contained(choices, *value))
    return refuse(listAlternatives(choices));
  using Takes = FlagInfo::Takes;
  Takes takes = flag == allFlags().end() ? Takes::Text : flag->takes;
  if (double number = 0; takes == Takes::Number && (value->empty() || !to_float(*value, number)))
    return refuse("a number");
  if (int64_t integer = 0; takes == Takes::Integer && !to_integer(*value, integer))
    return refuse("an integer");
  if (uint64_t count = 0; takes == Takes::Count && !to_integer(*value, count))
    return refuse("a whole number");
  return "";
}

static std::string explainSpareWord(StringRef word, const Command &command) {
  std::string problem = "'" + word.str() + "' is neither a flag nor a flag's value";
  if (command.flags.PositionalOpts.empty())
    return problem;
  return problem + "; the call is 'doppio " + command.flags.getName().str() + " " +
         command.usage.str() + "', and a flag takes one value each time";
}

/// Nothing if the command is to run. `words` are those behind its name.
static std::optional<ExitStatus> screen(ArrayRef<const char *> words, const Command &command,
                                        ArrayRef<Command> commands) {
  bool hasFile = false, flagsHaveEnded = false;
  // Why words may be left over. A name may look like a flag, so it is no fault by itself.
  std::string swallowed;
  while (!words.empty()) {
    StringRef word = words.consume_front();
    if (flagsHaveEnded || !word.starts_with("-") || word == "-") {
      if (std::exchange(hasFile, true) || command.flags.PositionalOpts.empty())
        return refuseCall(command.flags,
                          swallowed.empty() ? explainSpareWord(word, command) : swallowed);
      continue;
    }
    if (word == "--") {
      flagsHaveEnded = true;
      continue;
    }
    if (asksForHelp(word)) {
      printHelp(command);
      return kSuccess;
    }
    if (asksForVersion(word))
      return printVersion();

    auto [name, attached] = word.drop_front(word.starts_with("--") ? 2 : 1).split('=');
    const cl::Option *option = command.flags.OptionsMap.lookup(name);
    if (!option)
      option = cl::getRegisteredOptions().lookup(name);
    if (!option)
      return refuseCall(command.flags, explainUnknownFlag(word, command, commands));
    if (option->getValueExpectedFlag() != cl::ValueRequired)
      continue;
    std::optional<StringRef> value;
    if (word.contains('='))
      value = attached;
    else if (!words.empty())
      value = words.consume_front();
    if (value && value->starts_with("-") && command.flags.OptionsMap.contains(value->ltrim('-')))
      swallowed = spellFlag(name) + " needs a value before '" + value->str() + "'";
    if (value && name == "input" && !value->contains(']'))
      swallowed = "--input ends after '" + value->str() +
                  "'; put a type that has spaces in quotes, as in --input 'x:f32[1, 3]'";
    if (std::string problem = findWrongValue(*option, value); !problem.empty())
      return refuseCall(command.flags, problem);
  }
  return std::nullopt;
}

ExitStatus runCommandLine(ArrayRef<const char *> arguments, ArrayRef<Command> commands) {
  const cl::SubCommand &program = cl::SubCommand::getTopLevel();
  BumpPtrAllocator memory;
  SmallVector<const char *> words(arguments);
  if (Error error =
          cl::ExpansionContext(memory, cl::TokenizeGNUCommandLine).expandResponseFiles(words))
    return refuseCall(program, toString(std::move(error)));
  if (words.size() < 2)
    return refuseCall(program,
                      "name a command, as in '" + commands.front().examples.front().str() + "'");

  StringRef name = words[1];
  if (name == "help" && words.size() > 2) {
    name = words[2];
    words = {words[0], words[2], "--help"};
  }
  if (name == "help" || asksForHelp(name)) {
    printHelp(commands);
    return kSuccess;
  }
  if (asksForVersion(name))
    return printVersion();
  const Command *command =
      find_if(commands, [&](const Command &each) { return each.flags.getName() == name; });
  if (command == commands.end())
    return refuseCall(program, explainUnknownCommand(name, commands));
  if (std::optional<ExitStatus> status = screen(ArrayRef(words).drop_front(2), *command, commands))
    return *status;
  if (!cl::ParseCommandLineOptions(words.size(), words.data(), "", &errs()))
    return kWrongCall;
  return command->run();
}

} // namespace doppio
