// Operators that pick elements by their values.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "ir/builder/Control.h"
#include "ir/builder/Training.h"

namespace doppio::frontend::onnx {

static Results importTopK(Node &node) {
  node.ignore("sorted");
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.getInt("axis", -1));
  Size k = node.opset() < 10 ? Size(node.getInt("k")) : node.countInput(1, "k");
  std::string message = llvm::formatv("k must be between 0 and the axis's size, {0}", x.size(axis));
  node.builder().require(Predicate::Ge, k, 0, message);
  node.builder().require(Predicate::Le, k, x.size(axis), message);
  Tensor order = slice(argsort(x, axis, node.getFlag("largest", true)), axis, 0, k);
  return {gatherElements(x, order, axis), withoutDerivative(order, x)};
}

static Tensor importNonZero(Node &node) {
  Tensor x = node.input(0);
  Tensor offsets = truePositions(reshape(convert(x, Element::Bool), x.numElements()));
  if (x.rank() == 0)
    return node.builder().full({0, offsets.size(0)}, 0, Element::I64);
  Tensors coordinates(x.rank());
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    Size size = max(x.size(axis), 1);
    coordinates[axis] = unsqueeze(rem(offsets, size), 0);
    offsets = offsets / size;
  }
  coordinates[0] = unsqueeze(offsets, 0);
  return concat(coordinates, 0);
}

static Tensor importCompress(Node &node) {
  Tensor x = node.input(0), places = truePositions(node.input(1, "condition"));
  if (!node.has("axis"))
    x = reshape(x, x.numElements());
  int64_t axis = node.getInt("axis", 0);
  return gather(x, checkIndices(places, x.size(axis)), axis);
}

void addSelection(Operators &ops) {
  ops.add("TopK", importTopK);
  ops.add("NonZero", importNonZero);
  ops.add("Compress", importCompress);
}

} // namespace doppio::frontend::onnx
