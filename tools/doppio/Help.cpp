#include "tools/doppio/Help.h"

#include "tools/doppio/Text.h"
#include "llvm/ADT/StringExtras.h"

#include <map>
#include <utility>

using namespace llvm;

namespace doppio {

std::vector<FlagInfo> visibleFlags(cl::SubCommand &command) {
  std::vector<FlagInfo> flags;
  copy_if(allFlags(), std::back_inserter(flags), [&](const FlagInfo &flag) {
    return flag.option->Subs.contains(&command) && flag.option->hasArgStr() &&
           flag.option->getOptionHiddenFlag() == cl::NotHidden;
  });
  return flags;
}

std::string spellFlag(StringRef name) { return (name.size() == 1 ? "-" : "--") + name.str(); }

std::vector<StringRef> choicesOf(const FlagInfo &flag) {
  std::vector<StringRef> words;
  for (unsigned i = 0; flag.choices && i < flag.choices->getNumOptions(); ++i)
    words.push_back(flag.choices->getOption(i));
  return words;
}

std::string listAlternatives(ArrayRef<StringRef> words) {
  return words.size() < 2 ? join(words, "")
                          : join(words.drop_back(), ", ") + " or " + words.back().str();
}

static StringRef headingOf(FlagGroup group, const Command &command) {
  switch (group) {
  case FlagGroup::Own:
    break;
  case FlagGroup::Model:
    return "reading the model";
  case FlagGroup::Target:
    return "where it runs";
  case FlagGroup::Gradients:
    return "gradients";
  case FlagGroup::Optimizer:
    return "training";
  case FlagGroup::Code:
    return "speed and memory";
  case FlagGroup::Debugging:
    return "debugging (MLIR's flags work too, such as --mlir-timing)";
  }
  return command.heading;
}

/// `--input NAME:TYPE ...`
static std::string synopsisOf(const FlagInfo &flag, StringRef choices) {
  const cl::Option &option = *flag.option;
  std::string text = spellFlag(option.ArgStr);
  if (!choices.empty())
    text += " " + choices.str();
  else if (option.getValueExpectedFlag() == cl::ValueRequired)
    text += " " + (!option.ValueStr.empty()                ? option.ValueStr.upper()
                   : flag.takes == FlagInfo::Takes::Number ? "X"
                   : flag.takes == FlagInfo::Takes::Text   ? "KIND"
                                                           : "N");
  return option.getNumOccurrencesFlag() == cl::ZeroOrMore ? text + " ..." : text;
}

static constexpr unsigned kMargin = 29, kWidth = 100;

/// Prints `text` from the margin on, behind `lead` and in as many lines as it needs.
static void printWrapped(StringRef lead, StringRef text) {
  std::string line = lead.str();
  if (line.size() >= kMargin)
    outs() << std::exchange(line, "") << '\n';
  line.resize(kMargin - 1, ' ');
  for (StringRef word : split(text, ' ')) {
    if (line.size() + 1 + word.size() > kWidth) {
      outs() << line << '\n';
      line.assign(kMargin - 1, ' ');
    }
    line += " " + word.str();
  }
  outs() << line << '\n';
}

/// Choices without descriptions of their own stand for the value if they fit, and else end the
/// text.
static void printFlag(const FlagInfo &flag) {
  std::string text = flag.option->HelpStr.str();
  std::vector<TableRow> described;
  std::vector<StringRef> choices = choicesOf(flag);
  for (auto [index, word] : enumerate(choices))
    if (StringRef description = flag.choices->getDescription(index); !description.empty())
      described.push_back({word.str(), description.str()});
  std::string synopsis = "  " + synopsisOf(flag, join(choices, "|"));
  if (!described.empty() || synopsis.size() >= kMargin) {
    synopsis = "  " + synopsisOf(flag, "");
    if (described.empty() && !choices.empty())
      text += ": " + listAlternatives(choices);
  }
  printWrapped(synopsis, text);
  printTable(outs(), described, kMargin + 2);
}

void printHelp(const Command &command) {
  outs() << "usage: doppio " << command.flags.getName() << ' ' << command.usage << "\n\n"
         << command.flags.getDescription() << ".\n";
  std::map<FlagGroup, std::vector<FlagInfo>> groups;
  bool someRepeat = false;
  for (const FlagInfo &flag : visibleFlags(command.flags)) {
    groups[flag.group].push_back(flag);
    someRepeat |= flag.option->getNumOccurrencesFlag() == cl::ZeroOrMore;
  }
  if (someRepeat)
    outs() << "A flag marked ... may be repeated, and takes one value each time.\n";
  for (const auto &[group, flags] : groups) {
    outs() << '\n' << headingOf(group, command) << ":\n";
    for_each(flags, printFlag);
  }
  outs() << "\nexamples:\n  " << join(command.examples, "\n  ") << '\n';
}

void printHelp(ArrayRef<Command> commands) {
  outs() << "usage: doppio COMMAND [flags]\n\n"
            "Compiles an ONNX or Caffe2 model into a native library that runs it or trains it.\n\n"
            "commands:\n";
  std::vector<TableRow> rows;
  for (const Command &command : commands)
    rows.push_back({command.flags.getName().str(), command.flags.getDescription().str()});
  printTable(outs(), rows, 2);
  outs() << "\nexamples:\n";
  for (const Command &command : commands)
    outs() << "  " << command.examples.front() << '\n';
  outs() << "\n'doppio COMMAND --help' lists a command's flags, and 'doppio --version' prints the "
            "version.\nThe program doppio-run runs a compiled library.\n";
}

} // namespace doppio
