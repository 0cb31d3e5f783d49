// Sequences of tensors, and optional values. A run of items that has a length chosen at run time
// comes from a loop, or from splitting an axis.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "ir/Limits.h"

namespace doppio::frontend::onnx {

static Sequence sequenceInput(Node &node, int index = 0) {
  Value value = node.value(index, "sequence");
  if (!value.asSequence())
    fail("its input {0} must be a sequence", index);
  return *value.asSequence();
}

/// For an operator that needs all items.
static Sequence wholeSequence(Node &node, int index = 0) {
  Sequence sequence = sequenceInput(node, index);
  if (sequence.earlier)
    fail("a sequence that a loop carries can only be appended to inside that loop");
  return sequence;
}

static Size lengthOf(const Sequence &sequence) {
  Size length = 0;
  for (const Tensor &run : sequence.runs)
    length += run.size(0);
  return length;
}

static Tensors itemsOf(const Sequence &sequence) {
  if (Size length = lengthOf(sequence); !length.isStatic() || length.value() > kMaxKnownItems)
    fail("the sequence must be short and of fixed length, but has {0} items", length);
  Tensors items;
  for (const Tensor &run : sequence.runs)
    for (int64_t i = 0; i < run.size(0).value(); ++i)
      items.push_back(rowOf(run, i));
  return items;
}

static Value sequenceOf(llvm::ArrayRef<Tensor> items) {
  Sequence sequence;
  for (const Tensor &item : items)
    sequence.runs.push_back(unsqueeze(item, 0));
  return sequence;
}

/// `position`, counted from the front. It may be at most `last`.
static Size place(Builder &builder, Size position, const Size &length, const Size &last) {
  if (!builder.provesAtLeast(position, 0))
    position += length * isAtLeast(-1, position);
  std::string message = "the position is out of range for a sequence of length " + length.str();
  builder.require(Predicate::Ge, position, 0, message);
  builder.require(Predicate::Le, position, last, message);
  return position;
}

/// In a loop that runs no turn, `place` requires nothing.
static int64_t knownPlace(Builder &builder, const Size &position, int64_t length, int64_t last) {
  int64_t index = place(builder, position, length, last).value();
  if (index < 0 || index > last)
    fail("the position is out of range for a sequence of length {0}", length);
  return index;
}

static Value importSequenceInsert(Node &node) {
  Tensor item = node.input(1);
  Sequence sequence = sequenceInput(node);
  if (node.optionalInput(2, "position")) {
    Size length = lengthOf(wholeSequence(node));
    Size position = place(node.builder(), node.sizeInput(2, "position"), length, length);
    if (position != length) {
      Tensors items = itemsOf(sequence);
      items.insert(items.begin() +
                       knownPlace(node.builder(), position, std::ssize(items), std::ssize(items)),
                   item);
      return sequenceOf(items);
    }
  }
  sequence.runs.push_back(unsqueeze(item, 0));
  return sequence;
}

static Value importSequenceErase(Node &node) {
  Tensors items = itemsOf(wholeSequence(node));
  int64_t length = std::ssize(items);
  Size position = node.optionalInput(1, "position") ? node.sizeInput(1, "position") : -1;
  items.erase(items.begin() + knownPlace(node.builder(), position, length, length - 1));
  return sequenceOf(items);
}

static Tensor importSequenceAt(Node &node) {
  Builder &builder = node.builder();
  Sequence sequence = wholeSequence(node);
  Size length = lengthOf(sequence), start = 0;
  Size position = place(builder, node.countInput(1, "position", Span::Offset), length, length - 1);
  for (const Tensor &run : sequence.runs) {
    if (builder.provesAtLeast(position, start) &&
        builder.provesAtLeast(start + run.size(0) - 1, position))
      return rowOf(run, position - start);
    start += run.size(0);
  }
  // The result has one shape, whichever item it is.
  Tensors runs;
  for (const Tensor &run : sequence.runs) {
    Shape shape = sequence.runs.front().shape();
    shape.front() = run.size(0);
    runs.push_back(expectShape(
        run, shape, "the position is chosen at run time, so all items must have one shape"));
  }
  return rowOf(concat(runs, 0), position);
}

static Tensor importConcatFromSequence(Node &node) {
  Sequence sequence = wholeSequence(node);
  int64_t axis = node.getInt("axis");
  bool stacks = node.getFlag("new_axis");
  if (sequence.runs.empty())
    fail("the sequence is empty");
  Tensors parts;
  for (const Tensor &run : sequence.runs) {
    if (run.size(0) == 1) {
      parts.push_back(stacks ? unsqueeze(rowOf(run, 0), axis) : rowOf(run, 0));
      continue;
    }
    if (stacks) {
      parts.push_back(moveAxis(run, 0, axis));
      continue;
    }
    Shape shape(llvm::ArrayRef(run.spec().shape).drop_front());
    if (axis < -std::ssize(shape) || axis >= std::ssize(shape))
      fail("axis {0} is out of range for items of shape {1}", axis, toString(shape));
    int64_t joined = axis < 0 ? axis + std::ssize(shape) : axis;
    shape[joined] *= run.size(0);
    parts.push_back(reshape(moveAxis(run, 0, joined), shape));
  }
  return concat(parts, axis);
}

static Value splitInto(const Tensor &x, int64_t axis, const Shape &sizes) {
  std::string mismatch =
      llvm::formatv("the size {0} does not split into {1}", x.size(axis), toString(sizes));
  Tensors items;
  Size start = 0;
  for (const Size &size : sizes) {
    x.builder().require(Predicate::Ge, size, 0, mismatch);
    items.push_back(slice(x, axis, start, size));
    start += size;
  }
  x.builder().require(Predicate::Eq, start, x.size(axis), mismatch);
  return sequenceOf(items);
}

static Value importSplitToSequence(Node &node) {
  Builder &builder = node.builder();
  Tensor x = node.input(0), split = node.optionalInput(1, "split");
  int64_t axis = x.axis(node.getInt("axis", 0));
  if (!node.getFlag("keepdims", true) && !split)
    return Sequence{{moveAxis(x, axis, 0)}};
  if (split && split.rank() > 0)
    return splitInto(x, axis, readSizes(split, "the split"));

  Size width = split ? node.countInput(1, "split") : 1;
  builder.require(Predicate::Ge, width, 1, "the split must be positive");
  Size count = floorDiv(x.size(axis), width), rest = x.size(axis) - count * width;
  Shape shape = x.shape();
  shape[axis] = width;
  shape.insert(shape.begin() + axis, count);
  Sequence sequence{{moveAxis(reshape(slice(x, axis, 0, count * width), shape), axis, 0)}};
  if (!rest.isStatic())
    builder.require(
        Predicate::Eq, rest, 0,
        "a shorter last item is supported only for fixed sizes; give them with --input");
  else if (rest != 0)
    sequence.runs.push_back(unsqueeze(slice(x, axis, count * width, rest), 0));
  return sequence;
}

static Results importSequenceMap(Node &node) {
  size_t length = itemsOf(wholeSequence(node)).size();
  llvm::SmallVector<Tensors, 0> inputs, outputs(node.numOutputs());
  for (int i = 0; i < node.numInputs(); ++i) {
    inputs.push_back(node.value(i).asSequence() ? itemsOf(wholeSequence(node, i))
                                                : Tensors(length, node.input(i)));
    if (inputs.back().size() != length)
      fail("the sequences differ in length");
  }
  node.ignore("body");
  for (size_t item = 0; item < length; ++item) {
    auto arguments =
        llvm::map_to_vector<0>(inputs, [&](const Tensors &all) { return Value(all[item]); });
    Results results = node.importGraph("body", arguments);
    if (results.size() != outputs.size())
      fail("it has {0} outputs, but its body has {1}", outputs.size(), results.size());
    for (auto [all, result] : llvm::zip(outputs, results))
      all.push_back(result.tensor("an output of the body"));
  }
  Results results;
  llvm::append_range(results, llvm::map_range(outputs, sequenceOf));
  return results;
}

static bool hasElement(const Value &value) { return value && !value.isNothing(); }

static void addOptionals(Operators &ops) {
  ops.add("Optional", [](Node &node) {
    node.ignore("type");
    return node.value(0) ? node.value(0) : Value(Nothing());
  });
  ops.add("OptionalHasElement",
          [](Node &node) {
            return node.builder().scalar(hasElement(node.value(0)) ? 1.0 : 0.0, Element::Bool);
          })
      .noGradient();
  ops.add("OptionalGetElement", [](Node &node) {
    if (!hasElement(node.value(0)))
      fail("the optional value is empty");
    return node.value(0);
  });
}

void addSequences(Operators &ops) {
  addOptionals(ops);
  ops.add("SequenceEmpty",
          [](Node &node) {
            node.ignore("dtype");
            return Value(Sequence());
          })
      .noGradient();
  ops.add("SequenceConstruct", [](Node &node) { return sequenceOf(node.inputs()); });
  ops.add("SequenceLength",
          [](Node &node) { return node.builder().scalar(lengthOf(wholeSequence(node))); })
      .noGradient();
  ops.add("SequenceInsert", importSequenceInsert);
  ops.add("SequenceErase", importSequenceErase);
  ops.add("SequenceAt", importSequenceAt);
  ops.add("SequenceMap", importSequenceMap).limits("The length is known when compiling.");
  ops.add("ConcatFromSequence", importConcatFromSequence);
  ops.add("SplitToSequence", importSplitToSequence)
      .limits("A shorter last item needs fixed sizes.");
}

} // namespace doppio::frontend::onnx
