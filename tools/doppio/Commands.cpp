#include "tools/doppio/Commands.h"

#include "ir/Error.h"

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

cl::OptionCategory &ownFlags() {
  static cl::OptionCategory category("Options");
  return category;
}

ExitStatus refuseCall(const cl::SubCommand &command, StringRef problem) {
  errs() << "doppio " << command.getName() << ": " << problem << "\nSee 'doppio "
         << command.getName() << " --help'.\n";
  return kWrongCall;
}

ExitStatus reportingErrors(StringRef file, function_ref<ExitStatus()> work) {
  try {
    return work();
  } catch (const ModelError &error) {
    errs() << file << ": error: " << error.what() << '\n';
  } catch (const std::bad_alloc &) {
    errs() << file << ": error: there is not enough memory\n";
  }
  return kError;
}

} // namespace doppio
