#include "frontend/layers/Layers.h"
#include "frontend/onnx/ops/ControlFlow.h"
#include "frontend/onnx/ops/Stacker.h"

namespace doppio::frontend::onnx {

using llvm::ArrayRef;

/// Scans the first `steps` rows of the sequences. Gives the last states, then the stacked outputs.
static Tensors scan(Node &node, ArrayRef<Tensor> initial, ArrayRef<Tensor> sequences,
                    const Ints &backwards, const Size &steps) {
  Stacker stacker;
  auto body = [&](const Size &turn, ArrayRef<Tensor> state) {
    llvm::SmallVector<Value, 0> arguments(state.begin(), state.end());
    for (auto [sequence, fromEnd] : llvm::zip(sequences, backwards))
      arguments.push_back(rowOf(sequence, fromEnd ? steps - 1 - turn : turn));
    LoopValues next;
    Tensors outputs;
    for (const Value &value : node.importGraph("body", arguments)) {
      Tensor result = value.tensor("an output of the body");
      if (next.carried.size() < state.size())
        next.carried.push_back(result);
      else
        outputs.push_back(unsqueeze(result, 0));
    }
    next.appended = stacker.append(outputs, turn, initial, state);
    return next;
  };
  LoopValues done = loop(node.builder(), {.count = steps}, initial, body);
  done.carried.append(stacker.finish(done.appended));
  return done.carried;
}

static Ints readList(Node &node, llvm::StringRef name, size_t count) {
  Ints list = node.getInts(name, Ints(count, 0));
  if (list.size() != count)
    fail("the attribute '{0}' must have {1} entries", name, count);
  return list;
}

static size_t countSequences(Node &node, size_t inputs) {
  int64_t count = node.getInt("num_scan_inputs");
  if (count < 1 || static_cast<size_t>(count) > inputs)
    fail("the attribute 'num_scan_inputs' must be between 1 and {0}", inputs);
  return count;
}

static void expectLengths(llvm::MutableArrayRef<Tensor> sequences, int64_t axis) {
  for (Tensor &sequence : sequences)
    sequence = expectSize(sequence, axis, sequences.front().size(axis),
                          "the scanned inputs differ in length");
}

/// In version 8 every value has a batch axis, and each row of the batch is scanned on its own.
static Tensors scanBatch(Node &node) {
  Builder &builder = node.builder();
  Tensor lengths = node.optionalInput(0, "lengths");
  Tensors inputs;
  for (int i = 1; i < node.numInputs(); ++i) {
    inputs.push_back(node.input(i));
    inputs.back() =
        expectSize(inputs.back(), 0, inputs.front().size(0), "the inputs differ in batch size");
  }
  size_t count = countSequences(node, inputs.size()), states = inputs.size() - count;
  expectLengths(llvm::MutableArrayRef(inputs).take_back(count), 1);
  Ints backwards = readList(node, "directions", count);
  Size longest = inputs.back().size(1);
  if (lengths)
    builder.check((lengths >= 0) & (lengths <= longest), "a length is out of range");

  Stacker stacker;
  auto body = [&](const Size &number, ArrayRef<Tensor>) {
    auto rows = llvm::map_to_vector(inputs, [&](const Tensor &x) { return rowOf(x, number); });
    Size steps = lengths ? min(bindSize(rowOf(lengths, number)), longest) : longest;
    Tensors results = scan(node, ArrayRef(rows).take_front(states), ArrayRef(rows).take_back(count),
                           backwards, steps);
    for (auto [i, result] : llvm::enumerate(results)) {
      Shape before(result.rank(), 0), after = before;
      if (i >= states)
        after.front() = longest - steps;
      result = unsqueeze(pad(result, before, after), 0);
    }
    return LoopValues{.appended = stacker.append(results, number, {}, {})};
  };
  return stacker.finish(loop(builder, {.count = inputs.front().size(0)}, {}, body).appended);
}

static Tensors scanAlongAxes(Node &node) {
  Tensors inputs = node.inputs();
  size_t count = countSequences(node, inputs.size()), states = inputs.size() - count;
  auto sequences = llvm::MutableArrayRef(inputs).take_back(count);
  for (auto [sequence, axis] : llvm::zip(sequences, readList(node, "scan_input_axes", count)))
    sequence = moveAxis(sequence, axis, 0);
  expectLengths(sequences, 0);
  Tensors results = scan(node, ArrayRef(inputs).take_front(states), sequences,
                         readList(node, "scan_input_directions", count), sequences.front().size(0));
  auto outputs = llvm::MutableArrayRef(results).drop_front(states);
  for (auto [output, axis, backwards] :
       llvm::zip(outputs, readList(node, "scan_output_axes", outputs.size()),
                 readList(node, "scan_output_directions", outputs.size())))
    output = moveAxis(backwards ? reverse(output, 0) : output, 0, axis);
  return results;
}

Results importScan(Node &node) {
  Results results;
  llvm::append_range(results, node.opset() < 9 ? scanBatch(node) : scanAlongAxes(node));
  return results;
}

} // namespace doppio::frontend::onnx
