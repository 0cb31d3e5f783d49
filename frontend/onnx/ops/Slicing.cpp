// Operators that cut tensors apart and join them.

#include "frontend/onnx/Operators.h"
#include "ir/Limits.h"
#include "ir/builder/Control.h"

namespace doppio::frontend::onnx {

/// For a step that is known only at run time, whose sign then decides how the bounds are clamped.
static Tensor sliceByData(const Tensor &x, int64_t axis, const Size &start, const Size &end,
                          const Tensor &given) {
  Builder &builder = x.builder();
  builder.check(notEqual(given, 0), "a step is zero");
  Size size = x.size(axis);
  Tensor step = clamp(given, -(size + 1), size + 1), backwards = convert(step < 0, Element::I64);
  auto place = [&](const Size &bound, const Operand &lowest) {
    Tensor at = builder.scalar(bound);
    return clamp(select(at < 0, at + size, at), lowest, size - backwards);
  };
  Tensor first = place(start, 0), span = (place(end, -backwards) - first) * (1 - 2 * backwards);
  Size count = bindSize((span + abs(step) - 1) / abs(step));
  return gather(x, first + builder.iota(count) * step, axis);
}

static Tensor importSlice(Node &node) {
  Tensor x = node.input(0), list = node.optionalInput(4, "steps");
  Shape starts = node.getSizes(1, "starts", Span::Bound);
  Shape ends = node.getSizes(2, "ends", Span::Bound);
  Ints axes = node.findInts(3, "axes").value_or(axisRange(0, std::ssize(starts)));
  Tensors steps =
      list ? entriesOf(list, "the steps") : Tensors(starts.size(), node.builder().scalar(Size(1)));
  if (!llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}))
    fail("the starts, ends, axes and steps must be equally many");
  llvm::SmallVector<bool> seen(x.rank());
  for (auto [axis, start, end, given] : llvm::zip(axes, starts, ends, steps)) {
    if (std::exchange(seen[x.axis(axis)], true))
      fail("axis {0} is given twice", axis);
    std::optional<Array> known = tryEvaluate(given);
    if (!known) {
      x = sliceByData(x, axis, start, end, given);
      continue;
    }
    int64_t step = known->getInt(0);
    // The extremes of i64 leave no room for arithmetic.
    if (constexpr auto kFar = static_cast<int64_t>(kMaxElements); start.isStatic())
      start = std::clamp(start.value(), -kFar, kFar);
    // Going backwards, a start before the axis means its first element, where Python takes none.
    bool mayUnderrun = step < 0 && !node.builder().provesAtLeast(start, -1);
    x = sliceClamped(x, axis, mayUnderrun ? max(start, -x.size(axis)) : start, end, step);
  }
  return x;
}

static Shape splitSizes(Node &node, const Size &total) {
  int64_t parts = node.numOutputs();
  bool mayBeUneven = node.has("num_outputs");
  if (node.getInt("num_outputs", parts) != parts)
    fail("the attribute 'num_outputs' differs from the number of outputs, {0}", parts);
  if (std::optional<Shape> given = node.findSizes(1, "split"); given && !given->empty()) {
    if (std::ssize(*given) != parts)
      fail("it has {0} outputs, but {1} sizes to split into", parts, given->size());
    return *given;
  }
  Shape sizes(parts, mayBeUneven ? ceilDiv(total, parts) : floorDiv(total, parts));
  if (mayBeUneven)
    sizes.back() = total - sizes.front() * (parts - 1);
  return sizes;
}

static Results importSplit(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.getInt("axis", 0));
  Shape sizes = splitSizes(node, x.size(axis)), starts(x.rank(), 0), shape = x.shape();
  std::string mismatch =
      llvm::formatv("the size {0} does not split into {1}", x.size(axis), toString(sizes));
  Size total = 0;
  for (const Size &size : sizes) {
    node.builder().require(Predicate::Ge, size, 0, mismatch);
    total += size;
  }
  node.builder().require(Predicate::Eq, total, x.size(axis), mismatch);
  Results parts;
  for (const Size &size : sizes) {
    shape[axis] = size;
    parts.push_back(stridedSlice(x, starts, Ints(x.rank(), 1), shape));
    starts[axis] += size;
  }
  return parts;
}

static Tensor importConcat(Node &node) {
  std::optional<int64_t> fallback = node.opset() < 4 ? std::optional(1) : std::nullopt;
  return concat(node.inputs(), node.getInt("axis", fallback));
}

static Tensor importTrilu(Node &node) {
  Tensor x = node.input(0), shift = node.optionalScalar(1, "diagonal");
  Tensor diagonal = positions(x, -1) - positions(x, -2);
  Predicate keeps = node.getFlag("upper", true) ? Predicate::Ge : Predicate::Le;
  return select(compare(keeps, diagonal, shift ? Operand(shift) : Operand(0)), x, 0);
}

void addSlicing(Operators &ops) {
  ops.add("Slice", importSlice).limits("The axes are known when compiling.");
  ops.add("Split", importSplit);
  ops.add("Concat", importConcat);
  ops.add("Trilu", importTrilu);
}

} // namespace doppio::frontend::onnx
