// RNN, GRU and LSTM. Each is a plain loop: the passes move the input's projection out of it.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Activations.h"
#include "frontend/onnx/ops/Quantization.h"
#include "ir/builder/Control.h"

namespace doppio::frontend::onnx {

using llvm::ArrayRef;
using llvm::StringRef;

namespace {

/// The parameters of one direction. The gates lie side by side along the last axis of each.
struct Cell {
  Size hidden;
  /// `[input, gates * hidden]` and `[hidden, gates * hidden]`.
  Tensor inputWeights, stateWeights;
  /// These may be absent.
  Tensor inputBias, stateBias, peepholes;
  ArrayRef<Activation> activations;
  std::optional<double> clip;

  Tensor gate(const Tensor &all, int64_t number, int64_t count = 1) const {
    return all ? slice(all, -1, hidden * number, hidden * count) : all;
  }
  Tensor activate(size_t number, const Tensor &x) const {
    return activations[number](clip ? clamp(x, -*clip, *clip) : x);
  }
  /// What all gates get from the input, from the state and from both biases.
  Tensor project(const Tensor &x, const Tensor &h) const {
    Tensor fromInput = matmul(x, inputWeights);
    return (inputBias ? fromInput + (inputBias + stateBias) : fromInput) + matmul(h, stateWeights);
  }
};

struct Kind {
  int64_t gates;
  int states;
  llvm::SmallVector<StringRef, 3> defaultActivations;
  /// From one step's input and the states to the next states. The first is the output.
  std::function<Tensors(const Cell &, const Tensor &, ArrayRef<Tensor>)> step;
  /// The weights are 8-bit integers, and what multiplies them is rounded to 8 bits too.
  bool isQuantized = false;
};

} // namespace

static std::vector<Activation> readActivations(Node &node, const Kind &kind, int64_t directions) {
  llvm::SmallVector<StringRef> names = node.getStrings("activations");
  if (names.empty())
    for (int64_t direction = 0; direction < directions; ++direction)
      names.append(kind.defaultActivations);
  if (size_t needed = kind.defaultActivations.size() * directions; names.size() < needed)
    fail("the attribute 'activations' must have {0} entries", needed);
  auto floats = [&](StringRef name) {
    return node.has(name) ? node.getFloats(name) : llvm::SmallVector<double>();
  };
  llvm::SmallVector<double> allAlphas = floats("activation_alpha");
  llvm::SmallVector<double> allBetas = floats("activation_beta");
  ArrayRef<double> alphas = allAlphas, betas = allBetas;
  std::vector<Activation> activations;
  for (StringRef name : names)
    activations.push_back(activationNamed(name, alphas, betas));
  return activations;
}

static Tensor row(const Tensor &x, const Size &number) { return x ? rowOf(x, number) : x; }

/// `x` is `[steps, batch, input]`. Past its length a row keeps its state and gives zeros, which
/// serves the backward direction too. `lengths` is `[batch, 1]`, or absent.
static LoopValues recur(const Kind &kind, const Cell &cell, const Tensor &x, const Tensor &lengths,
                        ArrayRef<Tensor> initial, bool backwards) {
  auto body = [&](const Size &turn, ArrayRef<Tensor> states) {
    LoopValues next{kind.step(cell, row(x, turn), states)};
    Tensor output = next.carried.front();
    if (lengths) {
      Tensor runs = lengths > turn;
      output = select(runs, output, 0);
      for (auto [state, old] : llvm::zip(next.carried, states))
        state = select(runs, state, old);
    }
    next.appended.push_back(unsqueeze(output, 0));
    return next;
  };
  return loop(x.builder(), {.count = x.size(0), .reversed = backwards}, initial, body);
}

/// Input 1 or 2, as `[directions, gates * hidden, inputs]`.
static Tensor readWeights(Node &node, const Kind &kind, int index, StringRef role) {
  Tensor weights = node.input(index, role);
  if (!kind.isQuantized)
    return weights;
  auto perColumn = [&](int offset, StringRef what) {
    Tensor values = node.input(2 * index + offset, what);
    return broadcastTo(values.rank() == 1 ? unsqueeze(values, {1, 2}) : unsqueeze(values, 1),
                       weights.shape());
  };
  return transposeMatrix(
      Quantized{weights, perColumn(6, "scale"), perColumn(7, "zero point")}.dequantized());
}

static Results importRecurrence(Node &node, const Kind &kind) {
  node.ignore("output_sequence");
  Builder &builder = node.builder();
  StringRef direction = node.getChoice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  bool batchFirst = node.getFlag("layout");
  Tensor input = node.input(0);
  if (input.rank() != 3 || !isFloat(input.element()))
    fail("the input must be floats with 3 axes");
  Tensor x = widenHalf(batchFirst ? moveAxis(input, 0, 1) : input);
  if (kind.isQuantized)
    x = quantizeToRange(x).dequantized();
  Tensor inputWeights = readWeights(node, kind, 1, "input weights");
  Tensor stateWeights = readWeights(node, kind, 2, "state weights");
  Size hidden = stateWeights.size(-1), batch = x.size(1);
  if (node.has("hidden_size"))
    hidden = node.getInt("hidden_size");
  Size width = hidden * kind.gates;
  auto fit = [](const Tensor &given, StringRef role, const Shape &shape) {
    std::string message = llvm::formatv("the {0} must have the shape {1}", role, toString(shape));
    return given ? widenHalf(expectShape(given, shape, message)) : given;
  };
  auto read = [&](int index, StringRef role, const Shape &shape) {
    return fit(node.optionalInput(index, role), role, shape);
  };
  inputWeights = fit(inputWeights, "input weights", {directions, width, x.size(2)});
  stateWeights = fit(stateWeights, "state weights", {directions, width, hidden});
  Tensor biases = read(3, "biases", {directions, 2 * width});
  Tensor peepholes = kind.states > 1 ? read(7, "peepholes", {directions, 3 * hidden}) : Tensor();
  Tensor lengths = read(4, "lengths", {batch});
  if (lengths) {
    lengths = unsqueeze(convert(lengths, Element::I64), 1);
    builder.check((lengths >= 0) & (lengths <= x.size(0)), "a length is out of range");
    // Whatever the padding holds must not reach the weights' gradients.
    x = select(positions(x, 0) < lengths, x, 0);
  }
  Tensors initial;
  for (int i = 0; i < kind.states; ++i) {
    Shape shape{directions, batch, hidden};
    Tensor given =
        read(5 + i, "initial state", batchFirst ? Shape{batch, directions, hidden} : shape);
    initial.push_back(!given       ? builder.full(shape, 0, x.element())
                      : batchFirst ? moveAxis(given, 0, 1)
                                   : given);
  }
  std::vector<Activation> activations = readActivations(node, kind, directions);

  llvm::SmallVector<Tensors, 3> parts(1 + kind.states);
  for (int64_t d = 0; d < directions; ++d) {
    Cell cell{.hidden = hidden,
              .inputWeights = transposeMatrix(row(inputWeights, d)),
              .stateWeights = transposeMatrix(row(stateWeights, d)),
              .peepholes = row(peepholes, d),
              .activations = ArrayRef(activations).drop_front(d * kind.defaultActivations.size())};
    cell.inputBias = cell.gate(row(biases, d), 0, kind.gates);
    cell.stateBias = cell.gate(row(biases, d), kind.gates, kind.gates);
    if (node.has("clip"))
      cell.clip = node.getFloat("clip");
    auto first = llvm::map_to_vector(initial, [&](const Tensor &all) { return row(all, d); });
    LoopValues done = recur(kind, cell, x, lengths, first, d == 1 || direction == "reverse");
    parts.front().push_back(unsqueeze(done.appended.front(), 1));
    for (auto [all, state] : llvm::zip(llvm::drop_begin(parts), done.carried))
      all.push_back(unsqueeze(state, 0));
  }
  Results results;
  for (const Tensors &all : parts) {
    Tensor joined = convert(concat(all, -3), input.element());
    results.push_back(batchFirst ? moveAxis(joined, -2, 0) : joined);
  }
  return results;
}

static Results importRNN(Node &node) {
  auto step = [](const Cell &cell, const Tensor &x, ArrayRef<Tensor> states) {
    return Tensors{cell.activate(0, cell.project(x, states[0]))};
  };
  return importRecurrence(node, {1, 1, {"Tanh"}, step});
}

/// The gates are update, reset and candidate.
static Results importGRU(Node &node) {
  bool resetsLast = node.getFlag("linear_before_reset");
  auto step = [=](const Cell &cell, const Tensor &x, ArrayRef<Tensor> states) {
    const Tensor &h = states[0];
    auto affine = [](const Tensor &v, const Tensor &weights, const Tensor &bias) {
      return bias ? matmul(v, weights) + bias : matmul(v, weights);
    };
    auto ofState = [&](const Tensor &v, int64_t first, int64_t count) {
      return affine(v, cell.gate(cell.stateWeights, first, count),
                    cell.gate(cell.stateBias, first, count));
    };
    Tensor fromInput = affine(x, cell.inputWeights, cell.inputBias);
    Tensor fromState = ofState(h, 0, resetsLast ? 3 : 2);
    Tensor update = cell.activate(0, cell.gate(fromInput, 0) + cell.gate(fromState, 0));
    Tensor reset = cell.activate(0, cell.gate(fromInput, 1) + cell.gate(fromState, 1));
    Tensor recalled = resetsLast ? reset * cell.gate(fromState, 2) : ofState(reset * h, 2, 1);
    Tensor candidate = cell.activate(1, cell.gate(fromInput, 2) + recalled);
    return Tensors{(1 - update) * candidate + update * h};
  };
  return importRecurrence(node, {3, 1, {"Sigmoid", "Tanh"}, step});
}

/// The gates are input, output, forget and candidate.
static Results importLSTM(bool isQuantized, Node &node) {
  bool coupled = node.getFlag("input_forget");
  auto step = [=](const Cell &cell, const Tensor &x, ArrayRef<Tensor> states) {
    Tensor all =
        cell.project(x, isQuantized ? quantizeToRange(states[0]).dequantized() : states[0]);
    auto gate = [&](int64_t number, const Tensor &memory) {
      Tensor own = cell.gate(all, number);
      return cell.activate(0,
                           cell.peepholes ? own + cell.gate(cell.peepholes, number) * memory : own);
    };
    Tensor admits = gate(0, states[1]), keeps = coupled ? 1 - admits : gate(2, states[1]);
    Tensor memory = keeps * states[1] + admits * cell.activate(1, cell.gate(all, 3));
    return Tensors{gate(1, memory) * cell.activations[2](memory), memory};
  };
  return importRecurrence(node, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, step, isQuantized});
}

void addRecurrences(Operators &ops) {
  ops.add("RNN", importRNN);
  ops.add("GRU", importGRU);
  ops.add("LSTM", std::bind_front(importLSTM, false));
  ops.add("com.microsoft.DynamicQuantizeLSTM", std::bind_front(importLSTM, true))
      .limits(kRoundedInputs);
}

} // namespace doppio::frontend::onnx
