#include "tools/doppio/ModelFlags.h"

#include "ir/Suggestion.h"
#include "tools/doppio/Commands.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <set>

using namespace llvm;
using doppio::driver::Saving;
using doppio::frontend::Format;

namespace doppio {
namespace {

enum class Device : uint8_t { Cpu, Cuda };

/// What `inspect` needs too.
template <typename Option>
using SourceFlag =
    GroupedFlag<FlagGroup::Model, Option, compileCommand, inspectCommand, verifyCommand>;
template <FlagGroup group, typename Value>
using Flag = GroupedFlag<group, cl::opt<Value>, compileCommand, verifyCommand>;
template <FlagGroup group>
using Text = Flag<group, std::string>;
template <FlagGroup group>
using Texts = GroupedFlag<group, cl::list<std::string>, compileCommand, verifyCommand>;
template <FlagGroup group>
using Switch = Flag<group, bool>;
using Setting = Flag<FlagGroup::Optimizer, double>;
using enum FlagGroup;

SourceFlag<cl::opt<std::string>> model(cl::Positional, cl::desc("MODEL"));
SourceFlag<cl::list<std::string>>
    inputs("input", cl::value_desc("name:type"),
           cl::desc("An input's type, as in 'x:f32[batch,3]'; a word is a run-time size"));
SourceFlag<cl::opt<std::string>> inputsLike("inputs-like", cl::value_desc("file.npz"),
                                            cl::desc("Take fixed input types from these arrays"));
SourceFlag<cl::list<std::string>>
    outputs("output", cl::value_desc("name"),
            cl::desc("A value to return, in place of the model's outputs"));
SourceFlag<cl::opt<std::string>> init("init", cl::value_desc("file"),
                                      cl::desc("Caffe2: the net that fills the weights"));
SourceFlag<cl::opt<Format>> format("format", cl::desc("Where the content does not tell"),
                                   cl::values(clEnumValN(Format::Onnx, "onnx", ""),
                                              clEnumValN(Format::Caffe2, "caffe2", ""),
                                              clEnumValN(Format::Caffe2Plan, "caffe2-plan", ""),
                                              clEnumValN(Format::Mlir, "mlir", "")));
Text<Model> weights("weights", cl::value_desc("file"),
                    cl::desc("Take the weights from a checkpoint or another safetensors file"));
Texts<Model> carried("carry", cl::value_desc("result=input"),
                     cl::desc("Keep this result in the instance, as that input of the next call"));
Flag<Model, int64_t> seed("seed", cl::desc("For dropout and other random numbers"));
/// Private to the Python package.
Flag<Model, frontend::Workspace>
    workspace("workspace", cl::ReallyHidden, cl::ValueOptional,
              cl::values(clEnumValN(frontend::Workspace::AllBlobs, "", ""),
                         clEnumValN(frontend::Workspace::NamedBlobs, "named", "")));

Texts<Target>
    cpus("cpu", cl::value_desc("name"),
         cl::desc("As in x86-64-v3 (default: this machine's); of several, the best runs"));
Text<Target> triple("triple", cl::value_desc("triple"),
                    cl::desc("x86_64-linux-gnu or aarch64-linux-gnu (default: this machine's)"));
Flag<Target, Device> target("target", cl::desc("The device (default: cpu)"),
                            cl::values(clEnumValN(Device::Cpu, "cpu", ""),
                                       clEnumValN(Device::Cuda, "cuda", "")));
Text<Target> gpu("gpu", cl::value_desc("name"), cl::init("sm_80"),
                 cl::desc("CUDA: the oldest GPU to run on (default: sm_80)"));
Flag<Target, Precision> precision(
    "precision", cl::desc("CUDA: multiply float32 in full (default), or on tensor cores"),
    cl::values(clEnumValN(Precision::F32, "f32", ""), clEnumValN(Precision::TF32, "tf32", ""),
               clEnumValN(Precision::BF16, "bf16", "")));
Switch<Target>
    deterministic("deterministic",
                  cl::desc("CUDA: give the same bits in every run, as a CPU always does"));
Switch<Target>
    wideVectors("wide-vectors", cl::Hidden,
                cl::desc("For tests: use the tiles of AVX-512, with the CPU's own instructions"));

Texts<Gradients> losses("loss", cl::value_desc("name"),
                        cl::desc("Differentiate the sum of this value, and return it"));
Text<Gradients>
    lossFunction("loss-fn",
                 cl::desc("Add a loss to the model's result: cross-entropy, mse or bce"));
Texts<Gradients> seeded("grad-of", cl::value_desc("name"),
                        cl::desc("Differentiate this value; the seed of Y is a new input Y_grad"));
Texts<Gradients>
    variables("wrt", cl::value_desc("name"),
              cl::desc("Return the gradient of X as X_grad (default: the trainable weights)"));
Texts<Gradients> train("train", cl::value_desc("glob"),
                       cl::desc("Train only the weights with this name or scope"));
Texts<Gradients> freeze("freeze", cl::value_desc("glob"),
                        cl::desc("Do not train the weights with this name or scope"));

Text<Optimizer>
    optimizer("optimizer",
              cl::desc("Train with sgd, momentum, nesterov, adam, adamw, adagrad or rmsprop"));
Setting rate("lr", cl::desc("The first learning rate (default: PyTorch's, as for those below)"));
Setting momentum("momentum", cl::desc("For sgd, momentum, nesterov and rmsprop"));
Setting beta1("beta1", cl::desc("For adam and adamw: the decay of the mean gradient"));
Setting beta2("beta2",
              cl::desc("For adam, adamw and rmsprop: the decay of the mean squared gradient"));
Setting epsilon("epsilon",
                cl::desc("For adam, adamw, adagrad and rmsprop: added to the denominator"));
Setting weightDecay("weight-decay",
                    cl::desc("Decoupled for adamw, and else added to the gradient"));
Setting clipNorm("clip-norm", cl::desc("Scale the gradients down to at most this joint norm"));
Switch<Optimizer> dataParallel("data-parallel",
                               cl::desc("Average the gradients over all ranks before each update"));

Text<Code> unroll("unroll", cl::value_desc("how"), cl::init("auto"),
                  cl::desc("Unroll recurrences: auto (default), none, full or a factor"));
Flag<Code, Saving> saving("save",
                          cl::desc("What the gradient of a loop keeps of the forward steps"),
                          cl::values(clEnumValN(Saving::All, "all", "All that it reads (default)"),
                                     clEnumValN(Saving::Carried, "states",
                                                "Each step's states; the rest is computed again"),
                                     clEnumValN(Saving::Checkpoints, "checkpoints",
                                                "The states at every root of T steps")));
Switch<Code>
    noWinograd("no-winograd",
               cl::desc("Convolve by plain sums: slower, but with smaller weights and errors"));
Switch<Code>
    keepDenormals("keep-denormals",
                  cl::desc("Compute with denormal floats, which a CPU otherwise takes for 0"));

Switch<Debugging> verifyEach("verify-each", cl::desc("Check the IR after every pass"));

} // namespace

static const std::array<Setting *, 7> kSettings = {&rate,    &momentum,    &beta1,   &beta2,
                                                   &epsilon, &weightDecay, &clipNorm};

static constexpr std::array<StringLiteral, 3> kLosses = {"cross-entropy", "mse", "bce"};
static constexpr std::array<StringLiteral, 3> kUnrollings = {"auto", "none", "full"};

static std::string findWrongTraining() {
  bool hasLoss = !losses.empty() || !lossFunction.empty() || !seeded.empty();
  if (!hasLoss && !(variables.empty() && optimizer.empty() && train.empty() && freeze.empty()))
    return "--wrt, --optimizer, --train and --freeze need --loss, --loss-fn or --grad-of";
  if (optimizer.empty() && !variables.empty() && !(train.empty() && freeze.empty()))
    return "without --optimizer, choose either with --wrt or with --train and --freeze";
  if (optimizer.empty() && dataParallel)
    return "--data-parallel needs --optimizer";
  for (const Setting *setting : kSettings)
    if (setting->getNumOccurrences() && (optimizer.empty() || std::isnan(setting->getValue())))
      return ("--" + setting->ArgStr +
              (optimizer.empty() ? " needs --optimizer" : " must be a number"))
          .str();
  if (!lossFunction.empty() && !is_contained(kLosses, lossFunction))
    return "there is no loss '" + lossFunction + "'; there are " + join(kLosses, ", ") +
           didYouMean(lossFunction, kLosses);
  if (!optimizer.empty() && !is_contained(kOptimizerNames, optimizer))
    return "there is no optimizer '" + optimizer + "'; there are " + join(kOptimizerNames, ", ") +
           didYouMean(optimizer, kOptimizerNames);
  int64_t factor = 0;
  if (!is_contained(kUnrollings, unroll) &&
      (StringRef(unroll).getAsInteger(10, factor) || factor < 1))
    return "--unroll takes " + join(kUnrollings, ", ") + " or a positive number, not '" + unroll +
           "'" + didYouMean(unroll, kUnrollings);
  return "";
}

static driver::StageOptions readStageOptions() {
  auto list = [](const cl::list<std::string> &texts) {
    SetVector<std::string, SmallVector<std::string>, std::set<std::string>> distinct(texts.begin(),
                                                                                     texts.end());
    return distinct.takeVector();
  };
  auto given = [](const Setting &number) {
    return number.getNumOccurrences() ? number.getValue() : NAN;
  };
  return {{list(losses), lossFunction, list(seeded), list(variables), !optimizer.empty(),
           list(train), list(freeze), seed},
          {optimizer, given(rate), given(momentum), given(beta1), given(beta2), given(epsilon),
           given(weightDecay), given(clipNorm), dataParallel},
          saving,
          unroll,
          {list(carried)},
          noWinograd};
}

std::string findWrongModelFlags() {
  if (model.empty())
    return "name the model";
  if (target != Device::Cuda && (gpu.getNumOccurrences() || precision != Precision::F32))
    return "--gpu and --precision need --target cuda";
  for (const std::string &pair : carried)
    if (!StringRef(pair).contains('='))
      return "--carry takes RESULT=INPUT, not '" + pair + "'";
  return findWrongTraining();
}

driver::PipelineOptions readModelFlags() {
  driver::PipelineOptions options;
  for (const FlagInfo &flag : allFlags())
    if (flag.option->getNumOccurrences())
      options.givenFlags.insert(flag.option->ArgStr);
  options.source.model = model;
  options.source.init = init;
  if (format.getNumOccurrences())
    options.source.format = format;
  options.source.inputs = inputs;
  options.inputsLike = inputsLike;
  options.source.outputs = outputs;
  options.keepsDenormals = keepDenormals;
  options.source.workspace = workspace;
  options.source.warn = [](StringRef message) { printMessage(model, "warning", message); };
  options.source.weights = weights;
  options.note = [](StringRef message) { printMessage(model, "note", message); };
  options.stages = readStageOptions();
  options.triple = triple;
  options.cpus = cpus;
  options.hasWideVectors = wideVectors;
  if (target == Device::Cuda)
    options.cuda = {gpu, precision, deterministic};
  options.verifyEach = verifyEach;
  return options;
}

} // namespace doppio
