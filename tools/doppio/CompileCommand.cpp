#include "tools/doppio/CompileCommand.h"

#include "ir/Error.h"
#include "tools/driver/Compile.h"
#include "tools/driver/Stages.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using doppio::driver::Emit;
using doppio::frontend::Format;

namespace doppio {

cl::SubCommand compileCommand("compile", "Compile a model into a shared library and its C header");
cl::OptionCategory compileFlags("Options");

namespace {

enum class Target : uint8_t { Cpu };

/// An option of this command.
template <typename Option>
struct Flag : Option {
  template <typename... Modifiers>
  explicit Flag(const Modifiers &...modifiers)
      : Option(modifiers..., cl::sub(compileCommand), cl::cat(compileFlags)) {}
};
using Text = Flag<cl::opt<std::string>>;
using Texts = Flag<cl::list<std::string>>;
using Switch = Flag<cl::opt<bool>>;

Text model(cl::Positional, cl::desc("MODEL"));
Text output("o", cl::value_desc("file"), cl::desc("Where to write; '-' prints text"));
Flag<cl::opt<Format>> format(
    "format", cl::desc("The model's format, where its content does not tell"),
    cl::values(clEnumValN(Format::Onnx, "onnx", "ONNX"),
               clEnumValN(Format::Caffe2, "caffe2", "A Caffe2 NetDef, binary or text"),
               clEnumValN(Format::Mlir, "mlir", "IR that --emit mlir --keep-weights wrote")));
Text init("init", cl::value_desc("file"), cl::desc("Caffe2: the net that fills the weights"));
Texts inputs(
    "input", cl::value_desc("NAME:TYPE"),
    cl::desc(
        "An input's type, as in 'x:f32[batch,3,224,224]'; a word is a size chosen at run time"));
Text inputsLike("inputs-like", cl::value_desc("file.npz"),
                cl::desc("Take fixed input types from these arrays"));
Texts outputs("output", cl::value_desc("name"),
              cl::desc("A value to return, in place of the model's outputs"));
Text name("name", cl::value_desc("name"),
          cl::desc("The library exports NAME_model (default: the output file's name)"));

Flag<cl::opt<Target>> target("target", cl::desc("Where the library runs"),
                             cl::values(clEnumValN(Target::Cpu, "cpu", "On a CPU (default)")));
Text cpu("cpu", cl::value_desc("name"),
         cl::desc("The CPU, as in x86-64-v3 (default: this machine's)"));
Text triple("triple", cl::value_desc("triple"), cl::desc("The platform (default: this machine's)"));

Flag<cl::opt<Emit>> emit("emit", cl::desc("What to write"),
                         cl::values(clEnumValN(Emit::SharedLibrary, "so",
                                               "A shared library and its header (default)"),
                                    clEnumValN(Emit::Mlir, "mlir", "The IR after a stage"),
                                    clEnumValN(Emit::LlvmIr, "llvm", "LLVM IR"),
                                    clEnumValN(Emit::Assembly, "asm", "Assembly")));
Text stopAfter("stop-after", cl::value_desc("stage"),
               cl::desc("With --emit mlir: the last stage to run (default: buffers)"));
Switch keepWeights("keep-weights",
                   cl::desc("With --emit mlir: print the weights, so that the IR compiles"));
Switch verifyEach("verify-each", cl::desc("Check the IR after every pass"));

} // namespace

/// What is wrong with the flags, or nothing.
static std::string findWrongCall() {
  if (model.empty())
    return "name the model to compile";
  if (output.empty())
    return "name the output with -o";
  if (emit == Emit::SharedLibrary && output == "-")
    return "a library cannot be printed; name a file with -o, or choose text with --emit";
  if (emit != Emit::Mlir && (!stopAfter.empty() || keepWeights))
    return "--stop-after and --keep-weights need --emit mlir";
  if (!stopAfter.empty() && !driver::findStage(stopAfter))
    return "there is no stage '" + stopAfter + "'; the stages are " +
           join(map_range(driver::stages(), [](const driver::Stage &stage) { return stage.name; }),
                ", ");
  return "";
}

static driver::CompileOptions readOptions() {
  driver::CompileOptions options;
  options.source.model = model;
  options.source.init = init;
  if (format.getNumOccurrences())
    options.source.format = format;
  options.source.inputs = inputs;
  options.source.inputsLike = inputsLike;
  options.source.outputs = outputs;
  options.source.warn = [](StringRef message) {
    errs() << model << ": warning: " << message << '\n';
  };
  options.output = output;
  options.name = name;
  options.triple = triple;
  options.cpu = cpu;
  options.emit = emit;
  if (!stopAfter.empty())
    options.stopAfter = stopAfter;
  options.keepWeights = keepWeights;
  options.verifyEach = verifyEach;
  options.instrument = [](mlir::PassManager &passes) {
    if (mlir::failed(mlir::applyPassManagerCLOptions(passes)))
      fail("MLIR's debugging flags do not fit together");
    mlir::applyDefaultTimingPassManagerCLOptions(passes);
  };
  return options;
}

ExitStatus runCompileCommand() {
  if (std::string problem = findWrongCall(); !problem.empty()) {
    errs() << "doppio compile: " << problem << "\nSee 'doppio compile --help'.\n";
    return kWrongCall;
  }
  try {
    driver::compile(readOptions());
    return kSuccess;
  } catch (const ModelError &error) {
    errs() << model << ": error: " << error.what() << '\n';
  } catch (const std::bad_alloc &) {
    errs() << model << ": error: there is not enough memory to compile it\n";
  }
  return kError;
}

} // namespace doppio
