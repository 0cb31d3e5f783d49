#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

static Tensor importPad(Node &node) {
  Tensor x = node.input(0), fill = node.optionalInput(2, "value");
  Shape pads = node.getSizes(1, node.has("paddings") ? "paddings" : "pads", Span::Offset);
  Ints axes = node.findInts(3, "axes").value_or(axisRange(0, x.rank()));
  if (pads.size() != 2 * axes.size())
    fail("{0} axes need {1} pads, but there are {2}", axes.size(), 2 * axes.size(), pads.size());
  Shape before(x.rank(), 0), after(x.rank(), 0);
  for (auto [i, axis] : llvm::enumerate(axes)) {
    before[x.axis(axis)] = pads[i];
    after[x.axis(axis)] = pads[i + axes.size()];
  }
  // Where data decides the pads, each new size is one symbol: a product of sums is too complicated.
  if (Tensor list = node.optionalInput(1, "pads"); list && !tryEvaluateSizes(list)) {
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
  return padFromInside(x, before, after,
                       mode == "reflect" ? Border::Reflect
                       : mode == "edge"  ? Border::Edge
                                         : Border::Wrap);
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
  ops.add("Pad", importPad);
  ops.add("CenterCropPad", importCenterCropPad);
}

} // namespace doppio::frontend::onnx
