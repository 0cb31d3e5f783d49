#include "Version.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "tools/doppio/Commands.h"
#include "tools/driver/Stages.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <csignal>

using namespace llvm;
using namespace doppio;

static constexpr const char *kOverview = R"(An ahead-of-time compiler for neural nets.

  doppio compile resnet50.onnx -o resnet50.so
  doppio compile predict_net.pb --init init_net.pb --input 'data:f32[batch,3,224,224]' -o net.so
  doppio compile resnet50.onnx --emit mlir --stop-after fuse -o -
  doppio ops --format onnx
)";

int main(int argc, char **argv) {
  InitLLVM llvm(argc, argv);
  // A write beyond a limit on the size of files is then an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  setBugReportMsg("doppio: internal error. Please report it, with the command and the model.\n");
  driver::registerPassesAndStages();
  mlir::registerAsmPrinterCLOptions();
  mlir::registerPassManagerCLOptions();
  mlir::registerDefaultTimingManagerCLOptions();
  cl::HideUnrelatedOptions(ownFlags());
  cl::SetVersionPrinter([](raw_ostream &os) { os << "doppio " << kVersion << '\n'; });

  if (!cl::ParseCommandLineOptions(argc, argv, kOverview, &errs()))
    return kWrongCall;
  if (compileCommand())
    return runCompileCommand();
  if (inspectCommand())
    return runInspectCommand();
  if (verifyCommand())
    return runVerifyCommand();
  if (opsCommand())
    return runOpsCommand();
  errs() << "doppio: name a command, as in 'doppio compile model.onnx -o model.so'\n"
            "See 'doppio --help'.\n";
  return kWrongCall;
}
