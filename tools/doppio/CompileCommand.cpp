#include "ir/Error.h"
#include "tools/doppio/Commands.h"
#include "tools/doppio/ModelFlags.h"
#include "tools/doppio/Progress.h"
#include "tools/driver/Compile.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using doppio::driver::Emit;

namespace doppio {
namespace {

template <typename Value>
using Flag = FlagOf<cl::opt<Value>, compileCommand>;
using Text = Flag<std::string>;
using Switch = Flag<bool>;

Text output("o", cl::value_desc("file"), cl::desc("Where to write; '-' prints text"));
Text name("name", cl::value_desc("name"),
          cl::desc("The library exports NAME_model (default: the output file's name)"));
Flag<Emit> emit(
    "emit", cl::desc("What to write"),
    cl::values(clEnumValN(Emit::SharedLibrary, "so", "A shared library and its header (default)"),
               clEnumValN(Emit::StaticLibrary, "static", "A static library and its header"),
               clEnumValN(Emit::Mlir, "mlir", "The IR after a stage"),
               clEnumValN(Emit::Svg, "svg", "A picture of the graph after a stage"),
               clEnumValN(Emit::LlvmIr, "llvm", "LLVM IR"),
               clEnumValN(Emit::Assembly, "asm", "Assembly"),
               clEnumValN(Emit::Ptx, "ptx", "The GPU's kernels")));
Text depfile("depfile", cl::value_desc("file"),
             cl::desc("Write a rule for make or ninja that lists the files read"));
Text stopAfter("stop-after", cl::value_desc("stage"),
               cl::desc("With --emit mlir or svg: the last stage to run (default: buffers)"));
Switch keepWeights("keep-weights",
                   cl::desc("With --emit mlir: print the weights, so that the IR compiles"));

} // namespace

/// What is wrong with the flags, or nothing.
static std::string findWrongCall() {
  if (std::string problem = findWrongModelFlags(); !problem.empty())
    return problem;
  if (output.empty())
    return "name the output with -o";
  if (isLibrary(emit) && output == "-")
    return "a library cannot be printed; name a file with -o, or choose text with --emit";
  if (emit != Emit::Mlir && emit != Emit::Svg && !stopAfter.empty())
    return "--stop-after needs --emit mlir or --emit svg";
  if (emit != Emit::Mlir && keepWeights)
    return "--keep-weights needs --emit mlir";
  if (!depfile.empty() && (output == "-" || depfile == output))
    return "--depfile needs -o to name a file, and another than its own";
  if (!stopAfter.empty() && !driver::findStage(stopAfter))
    return "there is no stage '" + stopAfter + "'; the stages are " +
           join(map_range(driver::stages(), [](const driver::Stage &stage) { return stage.name; }),
                ", ");
  return "";
}

static driver::CompileOptions readOptions() {
  driver::CompileOptions options{readModelFlags()};
  options.output = output;
  options.name = name;
  options.depfile = depfile;
  options.emit = emit;
  if (!stopAfter.empty())
    options.stopAfter = stopAfter;
  options.keepWeights = keepWeights;
  options.instrument = [](mlir::PassManager &passes) {
    if (mlir::failed(mlir::applyPassManagerCLOptions(passes)))
      fail("MLIR's debugging flags do not fit together");
    mlir::applyDefaultTimingPassManagerCLOptions(passes);
  };
  return options;
}

ExitStatus runCompileCommand() {
  if (std::string problem = findWrongCall(); !problem.empty())
    return refuseCall(compileCommand(), problem);
  driver::CompileOptions options = readOptions();
  return reportingErrors(options.source.model, [&] {
    Progress progress(options);
    driver::compile(options);
    return kSuccess;
  });
}

} // namespace doppio
