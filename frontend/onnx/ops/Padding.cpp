#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

/// `padFromInside`, whose sizes with their minima and maxima stay confined to lists of positions.
static Tensor padThroughPositions(const Tensor &x, llvm::ArrayRef<Size> before,
                                  llvm::ArrayRef<Size> after, Border border) {
  Tensor y = x;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0)
      continue;
    Tensor sources =
        padFromInside(x.builder().iota(x.size(axis)), before[axis], after[axis], border);
    Size size = before[axis] + x.size(axis) + after[axis];
    y = gather(y, expectSize(sources, 0, size, "the pads crop more than there is"), axis);
  }
  return y;
}

static Tensor importPad(Node &node) {
  Tensor x = node.input(0), fill = node.optionalInput(2, "value");
  Shape pads = node.getSizes(1, node.has("paddings") ? "paddings" : "pads", Span::Offset);
  Ints axes = node.findInts(3, "axes").value_or(axisRange(0, x.rank()));
  if (pads.size() != 2 * axes.size())
    fail("{0} axes need {1} pads, but there are {2}", axes.size(), 2 * axes.size(), pads.size());
  Shape before(x.rank(), 0), after(x.rank(), 0);
  for (auto [i, axis] : llvm::enumerate(axes)) {
    if (llvm::count_if(axes, [&](int64_t other) { return x.axis(other) == x.axis(axis); }) > 1)
      fail("axis {0} is given twice", axis);
    before[x.axis(axis)] = pads[i];
    after[x.axis(axis)] = pads[i + axes.size()];
  }
  // Where data decides the pads, each new size is one symbol: a product of sums is too complicated.
  Tensor list = node.optionalInput(1, "pads");
  bool fromData = list && !tryEvaluateSizes(list);
  if (fromData) {
    Tensors entries = entriesOf(list, "the pads"), padded;
    for (auto [i, axis] : llvm::enumerate(axes))
      padded.push_back(entries[i] + entries[i + axes.size()] + x.size(axis));
    for (auto [axis, size] : llvm::zip(axes, readSizes(padded, "the padded shape")))
      after[x.axis(axis)] = size - x.size(axis) - before[x.axis(axis)];
  }

  double value = node.getFloat("value", 0);
  llvm::StringRef mode = node.getChoice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant")
    return pad(x, before, after, fill && fill.numElements() != 0 ? Operand(fill) : Operand(value));
  Border border = mode == "reflect" ? Border::Reflect
                  : mode == "edge"  ? Border::Edge
                                    : Border::Wrap;
  return (fromData ? padThroughPositions : padFromInside)(x, before, after, border);
}

static Tensor importCenterCropPad(Node &node) {
  Tensor x = node.input(0);
  Shape sizes = readSizes(node.input(1, "shape"), "the shape");
  Ints axes = node.getInts("axes", axisRange(0, x.rank()));
  if (sizes.size() != axes.size())
    fail("there are {0} axes, but {1} sizes", axes.size(), sizes.size());
  Shape starts(x.rank(), 0), shape = x.shape();
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    Size growth = size - x.size(axis);
    starts[x.axis(axis)] = floorDiv(max(growth, 0), 2) - floorDiv(max(-growth, 0), 2);
    shape[x.axis(axis)] = size;
  }
  return stridedPad(x, starts, Ints(x.rank(), 1), shape);
}

void addPadding(Operators &ops) {
  ops.add("Pad", importPad).limits("The axes are known when compiling.");
  ops.add("CenterCropPad", importCenterCropPad);
}

} // namespace doppio::frontend::onnx
