#include "tools/doppio/ModelFlags.h"

#include "tools/doppio/Commands.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <set>

using namespace llvm;
using doppio::driver::Saving;
using doppio::frontend::Format;

namespace doppio {
namespace {

enum class Target : uint8_t { Cpu, Cuda };

template <typename Option>
using SourceFlag = FlagOf<Option, compileCommand, inspectCommand, verifyCommand>;
template <typename Option>
using Flag = FlagOf<Option, compileCommand, verifyCommand>;
using Text = Flag<cl::opt<std::string>>;
using Texts = Flag<cl::list<std::string>>;
using Number = Flag<cl::opt<double>>;
using Switch = Flag<cl::opt<bool>>;

SourceFlag<cl::opt<std::string>> model(cl::Positional, cl::desc("MODEL"));
SourceFlag<cl::opt<Format>> format(
    "format", cl::desc("The model's format, where its content does not tell"),
    cl::values(clEnumValN(Format::Onnx, "onnx", "ONNX"),
               clEnumValN(Format::Caffe2, "caffe2", "A Caffe2 NetDef, binary or text"),
               clEnumValN(Format::Caffe2Plan, "caffe2-plan", "A Caffe2 PlanDef, binary or text"),
               clEnumValN(Format::Mlir, "mlir", "IR that --emit mlir --keep-weights wrote")));
SourceFlag<cl::opt<std::string>> init("init", cl::value_desc("file"),
                                      cl::desc("Caffe2: the net that fills the weights"));
SourceFlag<cl::list<std::string>> inputs(
    "input", cl::value_desc("NAME:TYPE"),
    cl::desc(
        "An input's type, as in 'x:f32[batch,3,224,224]'; a word is a size chosen at run time"));
SourceFlag<cl::opt<std::string>> inputsLike("inputs-like", cl::value_desc("file.npz"),
                                            cl::desc("Take fixed input types from these arrays"));
SourceFlag<cl::list<std::string>>
    outputs("output", cl::value_desc("name"),
            cl::desc("A value to return, in place of the model's outputs"));

/// Private to the Python package.
Flag<cl::opt<frontend::Workspace>>
    workspace("workspace", cl::ReallyHidden, cl::ValueOptional,
              cl::values(clEnumValN(frontend::Workspace::AllBlobs, "", ""),
                         clEnumValN(frontend::Workspace::NamedBlobs, "named", "")));
Texts carried("carry", cl::value_desc("RESULT=INPUT"),
              cl::desc("Keep this result in the instance, as that input of the next call"));
Switch noWinograd("no-winograd",
                  cl::desc("Convolve by plain sums: slower, but with smaller weights and errors"));
Switch keepDenormals("keep-denormals",
                     cl::desc("Compute with denormal floats, which a CPU otherwise takes for 0"));

Text weights(
    "weights", cl::value_desc("file"),
    cl::desc(
        "A safetensors file, such as a checkpoint, whose tensors replace the model's weights"));

Texts losses("loss", cl::value_desc("name"),
             cl::desc("Differentiate the sum of this value, and return it"));
Text lossFunction("loss-fn", cl::value_desc("name"),
                  cl::desc("Add a loss to the model's result: cross-entropy, mse or bce"));
Texts seeded("grad-of", cl::value_desc("name"),
             cl::desc("Differentiate this value; the seed of Y is a new input Y_grad"));
Texts variables("wrt", cl::value_desc("name"),
                cl::desc("Return the gradient of X as X_grad (default: the trainable weights)"));
Text optimizer(
    "optimizer", cl::value_desc("name"),
    cl::desc("Add the entry 'train': sgd, momentum, nesterov, adam, adamw, adagrad or rmsprop"));
Number rate("lr", cl::desc("The first learning rate"));
Number momentum("momentum", cl::desc("For sgd, momentum, nesterov and rmsprop"));
Number beta1("beta1", cl::desc("For adam and adamw: the decay of the mean gradient"));
Number beta2("beta2",
             cl::desc("For adam, adamw and rmsprop: the decay of the mean squared gradient"));
Number epsilon("epsilon",
               cl::desc("For adam, adamw, adagrad and rmsprop: added to the denominator"));
Number weightDecay("weight-decay", cl::desc("Decoupled for adamw, and else added to the gradient"));
Number clipNorm("clip-norm", cl::desc("Scale the gradients down to at most this joint norm"));
Texts train("train", cl::value_desc("glob"),
            cl::desc("Train only the weights with this name or scope"));
Texts freeze("freeze", cl::value_desc("glob"),
             cl::desc("Do not train the weights with this name or scope"));
Switch dataParallel("data-parallel",
                    cl::desc("Average the gradients over all ranks before each update"));
Flag<cl::opt<int64_t>> seed("seed", cl::value_desc("integer"),
                            cl::desc("For dropout and other random numbers"));
Flag<cl::opt<Saving>>
    saving("save", cl::desc("What the gradient of a loop keeps of the forward steps"),
           cl::values(clEnumValN(Saving::All, "all", "All that it reads (default)"),
                      clEnumValN(Saving::Carried, "states",
                                 "Each step's states; the rest is computed again"),
                      clEnumValN(Saving::Checkpoints, "checkpoints",
                                 "The states at every root of T steps")));
Text unroll("unroll", cl::value_desc("how"), cl::init("auto"),
            cl::desc("Unroll recurrences: auto, none, full or a factor"));

Flag<cl::opt<Target>> target("target", cl::desc("Where the library runs"),
                             cl::values(clEnumValN(Target::Cpu, "cpu", "On a CPU (default)"),
                                        clEnumValN(Target::Cuda, "cuda", "On an NVIDIA GPU")));
Text gpu("gpu", cl::value_desc("name"), cl::init("sm_80"),
         cl::desc("CUDA: the oldest GPU to run on (default: sm_80)"));
Flag<cl::opt<Precision>> precision(
    "precision", cl::desc("CUDA: how products of float32 are computed"),
    cl::values(clEnumValN(Precision::F32, "f32", "In full (default)"),
               clEnumValN(Precision::TF32, "tf32", "On tensor cores, with 10 bits of mantissa"),
               clEnumValN(Precision::BF16, "bf16", "On tensor cores, with 7 bits of mantissa")));
Switch deterministic("deterministic",
                     cl::desc("Give the same bits in every run, as a CPU library always does"));
Texts cpus("cpu", cl::value_desc("name"),
           cl::desc("The CPU, as in x86-64-v3 or neoverse-n1 (default: this machine's). "
                    "Of several, the library picks one when it loads"));
Text triple(
    "triple", cl::value_desc("triple"),
    cl::desc("The platform: x86_64-linux-gnu or aarch64-linux-gnu (default: this machine's)"));
Switch
    wideVectors("wide-vectors", cl::Hidden,
                cl::desc("For tests: use the tiles of AVX-512, with the CPU's own instructions"));

Switch verifyEach("verify-each", cl::desc("Check the IR after every pass"));

} // namespace

static const std::array<Number *, 7> kSettings = {&rate,    &momentum,    &beta1,   &beta2,
                                                  &epsilon, &weightDecay, &clipNorm};

static std::string findWrongTraining() {
  bool hasLoss = !losses.empty() || !lossFunction.empty() || !seeded.empty();
  if (!hasLoss && !(variables.empty() && optimizer.empty() && train.empty() && freeze.empty()))
    return "--wrt, --optimizer, --train and --freeze need --loss, --loss-fn or --grad-of";
  if (optimizer.empty() && !variables.empty() && !(train.empty() && freeze.empty()))
    return "without --optimizer, choose either with --wrt or with --train and --freeze";
  if (optimizer.empty() && dataParallel)
    return "--data-parallel needs --optimizer";
  for (const Number *setting : kSettings)
    if (setting->getNumOccurrences() && (optimizer.empty() || std::isnan(setting->getValue())))
      return ("--" + setting->ArgStr +
              (optimizer.empty() ? " needs --optimizer" : " must be a number"))
          .str();
  if (!is_contained({"", "cross-entropy", "mse", "bce"}, lossFunction))
    return "there is no loss '" + lossFunction + "'; there are cross-entropy, mse and bce";
  if (!optimizer.empty() && !is_contained(kOptimizerNames, optimizer))
    return "there is no optimizer '" + optimizer + "'; there are " + join(kOptimizerNames, ", ");
  int64_t factor = 0;
  if (!is_contained({"auto", "none", "full"}, unroll) &&
      (StringRef(unroll).getAsInteger(10, factor) || factor < 1))
    return "--unroll takes auto, none, full or a positive number, not '" + unroll + "'";
  return "";
}

static driver::StageOptions readStageOptions() {
  auto list = [](const Texts &texts) {
    SetVector<std::string, SmallVector<std::string>, std::set<std::string>> distinct(texts.begin(),
                                                                                     texts.end());
    return distinct.takeVector();
  };
  auto given = [](const Number &number) {
    return number.getNumOccurrences() ? number.getValue() : NAN;
  };
  return {{list(losses), lossFunction, list(seeded), list(variables), !optimizer.empty(),
           list(train), list(freeze), seed},
          {optimizer, given(rate), given(momentum), given(beta1), given(beta2), given(epsilon),
           given(weightDecay), given(clipNorm), dataParallel},
          saving,
          unroll,
          {list(carried)},
          !noWinograd};
}

std::string findWrongModelFlags() {
  if (model.empty())
    return "name the model";
  if (target != Target::Cuda && (gpu.getNumOccurrences() || precision != Precision::F32))
    return "--gpu and --precision need --target cuda";
  for (const std::string &pair : carried)
    if (!StringRef(pair).contains('='))
      return "--carry takes RESULT=INPUT, not '" + pair + "'";
  return findWrongTraining();
}

driver::PipelineOptions readModelFlags() {
  driver::PipelineOptions options;
  options.source.model = model;
  options.source.init = init;
  if (format.getNumOccurrences())
    options.source.format = format;
  options.source.inputs = inputs;
  options.source.inputsLike = inputsLike;
  options.source.outputs = outputs;
  options.keepsDenormals = keepDenormals;
  options.source.workspace = workspace;
  options.source.warn = [](StringRef message) {
    errs() << model << ": warning: " << message << '\n';
  };
  options.source.weights = weights;
  options.note = [](StringRef message) { errs() << model << ": note: " << message << '\n'; };
  options.stages = readStageOptions();
  options.triple = triple;
  options.cpus = cpus;
  options.hasWideVectors = wideVectors;
  if (target == Target::Cuda)
    options.cuda = {gpu, precision, deterministic};
  options.verifyEach = verifyEach;
  return options;
}

} // namespace doppio
