#include "ir/Error.h"
#include "tools/doppio/Commands.h"
#include "tools/doppio/Debugging.h"
#include "tools/doppio/ModelFlags.h"
#include "tools/doppio/Progress.h"
#include "tools/driver/Compile.h"
#include "tools/driver/Library.h"
#include "tools/driver/OutputFile.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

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
                   cl::desc("Print IR with its weights and locations, so that it compiles"));
GroupedFlag<FlagGroup::Debugging, cl::opt<std::string>, compileCommand>
    dumpStages("dump-stages", cl::value_desc("folder"),
               cl::desc("Also write the IR after each stage into this folder"));

} // namespace

/// What is wrong with the flags, or nothing.
static std::string findWrongCall() {
  if (std::string problem = findWrongModelFlags(); !problem.empty())
    return problem;
  if (output.empty())
    return "name the output file with -o (--output names a value to return)";
  if (isLibrary(emit) && output == "-")
    return "a library cannot be printed; name a file with -o, or choose text with --emit";
  if (emit != Emit::Mlir && emit != Emit::Svg && !stopAfter.empty())
    return "--stop-after needs --emit mlir or --emit svg";
  if (emit != Emit::Mlir && dumpStages.empty() && !printsBetweenPasses() && keepWeights)
    return "--keep-weights needs --emit mlir or --dump-stages";
  if (dumpStages.getNumOccurrences() && dumpStages.empty())
    return "--dump-stages needs the name of a folder";
  auto isDepfile = [](StringRef path) { return driver::OutputFile::areSame(depfile, path); };
  if (!depfile.empty() && (output == "-" || isDepfile(output)))
    return "--depfile needs -o to name a file, and another than its own";
  if (!depfile.empty() && isLibrary(emit) && isDepfile(driver::headerPathOf(output)))
    return "--depfile names the library's header";
  try {
    if (!stopAfter.empty())
      driver::stageNamed(stopAfter);
  } catch (const ModelError &error) {
    return error.what();
  }
  return findWrongRemarkFlags();
}

/// The output's name does not choose what is written.
static void warnOfMisleadingName() {
  StringRef meant = StringSwitch<StringRef>(sys::path::extension(output))
                        .Case(".a", "static")
                        .Case(".mlir", "mlir")
                        .Case(".svg", "svg")
                        .Case(".ll", "llvm")
                        .Case(".s", "asm")
                        .Case(".ptx", "ptx")
                        .Default("");
  if (!emit.getNumOccurrences() && !meant.empty())
    printMessage(output, "warning",
                 "this will be a shared library; did you mean --emit " + meant.str() + "?");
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
  options.dumpFolder = dumpStages;
  return options;
}

ExitStatus runCompileCommand() {
  if (std::string problem = findWrongCall(); !problem.empty())
    return refuseCall(compileCommand(), problem);
  warnOfMisleadingName();
  driver::CompileOptions options = readOptions();
  return reportingErrors(options.source.model, [&] {
    Progress progress(options);
    Debugging debugging(options);
    driver::compile(options);
    return kSuccess;
  });
}

} // namespace doppio
