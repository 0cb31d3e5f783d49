#include "tools/doppio/Arguments.h"
#include "tools/doppio/Debugging.h"
#include "tools/driver/Stages.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <csignal>

using namespace llvm;
using namespace doppio;

static std::vector<Command> commands() {
  return {
      {compileCommand(),
       runCompileCommand,
       "MODEL -o OUTPUT [flags]",
       "what to write",
       {"doppio compile net.onnx -o net.so",
        "doppio compile predict_net.pb --init init_net.pb --input 'x:f32[batch,1,28,28]' -o net.so",
        "doppio compile net.onnx --loss-fn cross-entropy --optimizer adam -o train.so",
        "doppio compile net.onnx --cpu x86-64-v3 --cpu x86-64-v2 --emit static -o net.a",
        "doppio compile net.onnx --emit mlir --stop-after fuse -o -"}},
      {inspectCommand(),
       runInspectCommand,
       "FILE [flags]",
       "what to print",
       {"doppio inspect net.onnx", "doppio inspect net.onnx --input 'x:f32[1,1,28,28]'",
        "doppio inspect predict_net.pb --init init_net.pb --input 'x:f32[batch,1,28,28]'",
        "doppio inspect net.so --json"}},
      {verifyCommand(),
       runVerifyCommand,
       "MODEL [flags]",
       "what to compare",
       {"doppio verify net.onnx",
        "doppio verify net.onnx --inputs in.npz --loss-fn cross-entropy --optimizer adam"}},
      {opsCommand(), runOpsCommand, "[flags]", "what to print", {"doppio ops --format onnx"}},
  };
}

/// LLVM's handlers delete temporary files even for a signal that was ignored, as under nohup.
static SmallVector<int> signalsToIgnore() {
  // A write beyond a limit on the size of files is then an error like any other.
  SmallVector<int> numbers{SIGXFSZ};
  for (int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR2})
    if (struct sigaction old{}; sigaction(number, nullptr, &old) == 0 && old.sa_handler == SIG_IGN)
      numbers.push_back(number);
  return numbers;
}

int main(int argc, char **argv) {
  SmallVector<int> ignored = signalsToIgnore();
  InitLLVM llvm(argc, argv);
  for (int number : ignored)
    std::signal(number, SIG_IGN);
  setBugReportMsg("doppio: internal error. Please report it, with the command and the model.\n");
  driver::registerPassesAndStages();
  registerMlirFlags();

  ExitStatus status = runCommandLine(SmallVector<const char *>(argv, argv + argc), commands());
  outs().flush();
  if (std::error_code error = outs().error()) {
    outs().clear_error();
    printMessage("doppio", "error", "cannot write to standard output: " + error.message());
    return kError;
  }
  return status;
}
