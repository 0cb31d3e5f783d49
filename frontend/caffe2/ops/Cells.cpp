// One step of a recurrent cell. States are `[1, N, D]`, and the gates lie side by side.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"

namespace doppio::frontend::caffe2 {

namespace {
class Step {
public:
  /// The gates are input `gatesInput`. The lengths, if any, and the timestep follow them.
  Step(Node &node, int64_t gatesInput, int64_t numGates) : dropStates(node.flag("drop_states")) {
    Tensor hidden = withRank(node.floatInput(0), 3, "the state");
    width = hidden.size(2);
    gates = expectShape(node.input(gatesInput), {hidden.size(0), hidden.size(1), numGates * width},
                        "the gates do not match the state");
    bool hasLengths = node.flag("sequence_lengths", true);
    if (node.numInputs() != gatesInput + 2 + hasLengths)
      fail("the number of inputs does not agree with the argument 'sequence_lengths'");
    if (hasLengths) {
      Tensor lengths =
          withElements(node.integerInput(gatesInput + 1), {hidden.size(1), 1}, "the lengths");
      Tensor time = asScalar(node.integerInput(gatesInput + 2), "the timestep");
      running = convert(time, Element::I64) < convert(lengths, Element::I64);
    }
  }

  Tensor gate(int64_t index) const { return slice(gates, 2, index * width, width); }

  /// `next` for the items whose sequences have not ended.
  Tensor advance(const Tensor &previous, const Tensor &next) const {
    if (!running)
      return next;
    return dropStates ? select(running, next, 0) : select(running, next, previous);
  }

private:
  bool dropStates;
  Size width;
  Tensor gates, running;
};
} // namespace

static Results lstmUnit(Node &node) {
  Step step(node, 2, 4);
  Tensor hidden = node.input(0), cell = shapedLike(node.input(1), hidden);
  Tensor next = sigmoid(step.gate(1) + node.real("forget_bias", 0)) * cell +
                sigmoid(step.gate(0)) * tanh(step.gate(3));
  return {step.advance(hidden, sigmoid(step.gate(2)) * tanh(next)), step.advance(cell, next)};
}

// Other operators of the step have applied the first gate, the reset.
static Tensor gruUnit(Node &node) {
  Step step(node, 1, 3);
  Tensor hidden = node.input(0), keep = sigmoid(step.gate(1));
  return step.advance(hidden, keep * hidden + (1 - keep) * tanh(step.gate(2)));
}

void addCells(Registry &ops) {
  ops.add("LSTMUnit", "hidden cell gates input input?", lstmUnit);
  ops.add("GRUUnit", "hidden gates input input?", gruUnit);
}

} // namespace doppio::frontend::caffe2
