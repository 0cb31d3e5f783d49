#include "tools/doppio/Commands.h"

#include "ir/Error.h"
#include "tools/doppio/Exhaustion.h"
#include "tools/io/Utf8.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace doppio {

cl::SubCommand &compileCommand() {
  static cl::SubCommand command("compile", "Compile a model into a library and its C header");
  return command;
}

cl::SubCommand &inspectCommand() {
  static cl::SubCommand command("inspect", "Describe a model file or a compiled library");
  return command;
}

cl::SubCommand &verifyCommand() {
  static cl::SubCommand command("verify", "Compare a model's compiled code with the evaluator");
  return command;
}

cl::SubCommand &opsCommand() {
  static cl::SubCommand command("ops", "List the operators that can be compiled, and their limits");
  return command;
}

std::vector<FlagInfo> &allFlags() {
  static std::vector<FlagInfo> flags;
  return flags;
}

/// A program that reads the messages gets the names in them as they are.
static void printLines(const Twine &lines) {
  std::string text = lines.str();
  if (errs().is_displayed())
    text = join(map_range(split(text, '\n'), io::printable), "\n");
  errs() << text << '\n';
}

ExitStatus refuseCall(const cl::SubCommand &command, StringRef problem) {
  std::string call = StringRef(("doppio " + command.getName()).str()).rtrim().str();
  printLines(call + ": " + problem + "\nSee '" + call + " --help'.");
  return kWrongCall;
}

void printMessage(StringRef file, StringRef severity, StringRef message) {
  printLines(file + ": " + severity + ": " + message);
}

ExitStatus reportingErrors(StringRef file, function_ref<ExitStatus()> work) {
  exitOnExhaustion(file);
  try {
    return work();
  } catch (const ModelError &error) {
    printMessage(file, "error", error.what());
  } catch (const std::bad_alloc &) {
    printMessage(file, "error", "there is not enough memory");
  }
  return kError;
}

} // namespace doppio
