// The gradient operators of saved training nets that work from what the forward pass has left.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/caffe2/Statistics.h"
#include "frontend/layers/Layers.h"

namespace doppio::frontend::caffe2 {

using Formula = Tensor (*)(Node &, const Tensor &y, const Tensor &dy);

static void addActivationGradients(Registry &ops) {
  using T = const Tensor &;
  auto add = [&](const llvm::Twine &type, Formula formula) {
    ops.add(type + "Gradient", "output gradient", [formula](Node &node) {
      Tensor y = node.floatInput(0);
      return formula(node, y, withElements(node.input(1), y.shape(), "the gradient"));
    });
  };
  add("Relu", [](Node &, T y, T dy) { return select(y > 0, dy, 0); });
  add("ReluN",
      [](Node &node, T y, T dy) { return select((y > 0) & (y < node.real("n", 6)), dy, 0); });
  add("LeakyRelu",
      [](Node &node, T y, T dy) { return select(y > 0, dy, dy * node.real("alpha", 0.01)); });
  add("Elu",
      [](Node &node, T y, T dy) { return select(y > 0, dy, dy * (y + node.real("alpha", 1))); });
  add("Selu", [](Node &node, T y, T dy) {
    double scale = node.real("scale", 1.0507009873554805);
    return dy * select(y > 0, scale, y + scale * node.real("alpha", 1.6732632423543772));
  });
  add("Clip", [](Node &node, T y, T dy) {
    Tensor dx = node.has("min") ? select(y > node.real("min"), dy, 0) : dy;
    return node.has("max") ? select(y < node.real("max"), dx, 0) : dx;
  });
  add("Sigmoid", [](Node &, T y, T dy) { return dy * y * (1 - y); });
  add("HardSigmoid", [](Node &node, T y, T dy) {
    return select((y > 0) & (y < 1), dy * node.real("alpha", 0.2), 0);
  });
  add("Tanh", [](Node &, T y, T dy) { return dy * (1 - y * y); });
  add("Softplus", [](Node &, T y, T dy) { return -dy * expm1(-y); });
  add("Softmax", [](Node &node, T y, T dy) {
    return y * (dy - sum(y * dy, axisRange(y.axis(node.integer("axis", 1)), y.rank())));
  });
}

static Tensor dropoutGradient(Node &node) {
  Tensor dy = node.floatInput(0);
  if (node.flag("is_test"))
    return dy;
  double ratio = node.real("ratio", 0.5);
  return select(shapedLike(node.boolInput(1), dy), dy * (ratio < 1 ? 1 / (1 - ratio) : 0), 0);
}

// With n = (x - mean) / deviation: dx = scale / deviation * (dy - mean(dy) - n mean(dy n)).
static Results batchNormGradient(Node &node) {
  if (node.flag("is_test"))
    node.refuse("is_test");
  if (node.integer("num_batches", 1) != 1)
    node.refuse("num_batches");
  Tensor x = node.floatInput(0), dy = shapedLike(node.input(2), x);
  int64_t channelAxis = x.axis(node.channelAxis());
  Ints axes = axisRange(0, x.rank());
  llvm::erase(axes, channelAxis);
  Tensor inverse = alongAxis(node.input(4), x, channelAxis, "the inverse deviation");
  Tensor n = (x - alongAxis(node.input(3), x, channelAxis, "the mean")) * inverse;
  Tensor gain = alongAxis(node.input(1), x, channelAxis, "the scale") * inverse;
  return {gain * (dy - meanOrZero(dy, axes) - n * meanOrZero(dy * n, axes)),
          asVector(sum(dy * n, axes)), asVector(sum(dy, axes))};
}

/// Each row gets the gradient of its segment. For a table these are the rows of a sparse gradient.
static Tensor spreadOverRows(Node &node, bool averages) {
  Tensor lengths = node.integerInput(1);
  Segments segments(lengths, node.hasInput(2) ? node.input(2).size(0) : totalLength(lengths));
  Tensor dy =
      expectSize(node.floatInput(0), 0, segments.count(), "there must be a row for each length");
  if (averages)
    dy =
        dy / convert(alongAxis(maximum(segments.lengths(), 1), dy, 0, "the lengths"), dy.element());
  return gather(dy, segments.ids(), 0);
}

static Tensor topKGradient(Node &node) {
  Tensor dy = node.floatInput(0), x = node.input(2);
  int64_t axis = x.axis(node.integer("axis", -1));
  Tensor indices = checkIndices(shapedLike(node.integerInput(1), dy), x.size(axis));
  return scatterElements(Combine::Sum, node.builder().full(x.shape(), 0, dy.element()), indices, dy,
                         axis);
}

void addGradientFormulas(Registry &ops) {
  addActivationGradients(ops);
  ops.add("DropoutGrad", "gradient mask?", dropoutGradient);
  ops.add("SpatialBNGradient", "input scale gradient mean inverse", batchNormGradient);
  ops.add("TopKGradient", "gradient indices input", topKGradient);
  for (llvm::StringRef prefix : {"Lengths", "SparseLengths", "SparseLengthsIndicesInGradient"})
    for (auto [name, averages] : {std::pair("Sum", false), {"Mean", true}})
      ops.add(prefix + name + "Gradient", "gradient lengths indices?",
              [averages](Node &node) { return spreadOverRows(node, averages); });
}

} // namespace doppio::frontend::caffe2
