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

/// The order that sorts the rows of a matrix, by one stable sort for each column from the last.
static Tensor sortRows(const Tensor &rows) {
  if (rows.size(1) == 1)
    return argsort(squeeze(rows, 1), 0);
  auto sortBy = [&](const Size &column, llvm::ArrayRef<Tensor> order) {
    Tensor keys = gather(squeeze(slice(rows, 1, column, 1), 1), order[0], 0);
    return LoopValues{{gather(order[0], argsort(keys, 0), 0)}};
  };
  Builder &builder = rows.builder();
  return loop(builder, {.count = rows.size(1), .reversed = true}, builder.iota(rows.size(0)),
              sortBy)
      .carried[0];
}

/// `result[order[i]] = values[i]`, for a permutation.
static Tensor unsort(const Tensor &values, const Tensor &order) {
  return scatter(Combine::Replace, values, order, values, 0);
}

static Results importUnique(Node &node) {
  Builder &builder = node.builder();
  Tensor x = node.input(0);
  if (!node.has("axis"))
    x = reshape(x, x.numElements());
  int64_t axis = node.getInt("axis", 0);
  Size count = x.size(axis);
  Tensor rows = moveAxis(stopGradient(x), axis, 0);
  rows = reshape(rows, {count, product(llvm::ArrayRef(rows.spec().shape).drop_front())});
  if (rows.element() == Element::Bool)
    rows = convert(rows, Element::U8);

  Tensor order = sortRows(rows), place = builder.iota(count);
  Tensor row = gather(rows, order, 0), above = gather(row, maximum(place - 1, 0), 0);
  // All NaNs are one value, as in NumPy.
  Tensor differs = notEqual(row, above) & (equal(row, row) | equal(above, above));
  Tensor isNew = squeeze(reduce(Combine::Max, differs, 1), 1) | equal(place, 0);
  Tensor firsts = gather(order, truePositions(isNew), 0);
  Tensor classes = unsort(cumulate(Combine::Sum, convert(isNew, Element::I64), 0) - 1, order);
  if (!node.getFlag("sorted", true)) {
    Tensor byAppearance = argsort(firsts, 0);
    classes = gather(unsort(builder.iota(firsts.size(0)), byAppearance), classes, 0);
    firsts = gather(firsts, byAppearance, 0);
  }
  return {gather(x, firsts, axis), firsts, classes, countIds(classes, firsts.size(0))};
}

void addSelection(Operators &ops) {
  ops.add("TopK", importTopK);
  ops.add("NonZero", importNonZero).noGradient();
  ops.add("Unique", importUnique);
  ops.add("Compress", importCompress);
}

} // namespace doppio::frontend::onnx
