// The gradient operators of saved training nets that work from what the forward pass has left.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/caffe2/Statistics.h"
#include "frontend/caffe2/ops/Reductions.h"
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
      [](Node &node, T y, T dy) { return select(y >= 0, dy, dy * node.real("alpha", 0.01)); });
  add("Elu",
      [](Node &node, T y, T dy) { return select(y >= 0, dy, dy * (y + node.real("alpha", 1))); });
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
  add("ThresholdedRelu", [](Node &, T y, T dy) { return select(y > 0, dy, 0); });
  add("Reciprocal", [](Node &, T y, T dy) { return -dy * y * y; });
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

// Unlike the derivative of a clamp, it passes at the margin itself.
static Tensor logitGradient(Node &node) {
  Tensor x = node.floatInput(0);
  double margin = node.real("eps", 1e-6);
  return select((x < margin) | (x > 1 - margin), 0, shapedLike(node.input(1), x) / (x * (1 - x)));
}

/// The segment of each row, from the lengths at `input`. The next input, if there is one, has
/// as many rows.
static Tensor readIdsByLengths(Node &node, int64_t input, const Tensor &dy) {
  Tensor lengths = withElements(node.integerInput(input), {dy.size(0)}, "the lengths");
  Size rows = node.hasInput(input + 1) ? node.input(input + 1).size(0) : totalLength(lengths);
  return Segments(lengths, rows).ids();
}

static Tensor readIds(Node &node, int64_t input, const Tensor &dy) {
  return checkIndices(withRank(node.integerInput(input), 1, "the segment ids"), dy.size(0));
}

using IdReader = Tensor (*)(Node &, int64_t input, const Tensor &dy);

/// Each row gets the gradient of its segment. For a table these are the rows of a sparse gradient.
static void addSegmentGradients(Registry &ops, llvm::StringRef prefix, IdReader read) {
  ops.add(prefix + "SumGradient", "gradient segments rows?", [read](Node &node) {
    return gather(node.floatInput(0), read(node, 1, node.input(0)), 0);
  });
  ops.add(prefix + "MeanGradient", "gradient segments rows?", [read](Node &node) {
    Tensor dy = node.floatInput(0), ids = read(node, 1, dy);
    Tensor counts = alongAxis(maximum(countIds(ids, dy.size(0)), 1), dy, 0, "the lengths");
    return gather(dy / convert(counts, dy.element()), ids, 0);
  });
  if (prefix == "LengthsIndicesInGradient")
    return;
  ops.add(prefix + "WeightedSumGradient", "weights gradient segments rows?", [read](Node &node) {
    Tensor rows = gather(node.floatInput(1), read(node, 2, node.input(1)), 0);
    return rows * alongAxis(node.input(0), rows, 0, "the weights");
  });
}

/// With `grad_on_weights`, each weight also gets the product of its row and its segment's gradient.
static Results gradientsOfRowsAndWeights(Node &node) {
  Tensor rows = node.floatInput(3), dy = node.floatInput(1);
  if (node.hasInput(4))
    rows = gather(rows, checkIndices(asVector(node.integerInput(4)), rows.size(0)), 0);
  Segments segments(withElements(node.integerInput(2), {dy.size(0)}, "the lengths"), rows.size(0));
  Tensor spread = shapedLike(gather(dy, segments.ids(), 0), rows);
  return {spread * alongAxis(node.input(0), spread, 0, "the weights"),
          asVector(sum(asMatrix(spread * rows, 1), {1}))};
}

/// `y` is the maximum or minimum of `x` along `axes`. Every element that ties gets the whole
/// gradient.
static Tensor toExtremes(const Tensor &x, const Tensor &y, const Tensor &dy,
                         llvm::ArrayRef<int64_t> axes) {
  Shape shape = x.shape();
  for (int64_t axis : axes)
    shape[x.axis(axis)] = 1;
  return select(equal(x, withElements(y, shape, "the output")),
                withElements(dy, shape, "the gradient"), 0);
}

static Tensor endMaxGradient(Node &node, bool front) {
  Tensor x = node.floatInput(1);
  int64_t axis = front ? 0 : 1;
  Tensor matrix = asMatrix(x, readReducedEnd(node, x, front));
  Tensor dx = toExtremes(matrix, node.input(2), node.input(0), {axis});
  if (node.hasInput(3)) {
    Tensor lengths = alongAxis(node.integerInput(3), matrix, 1 - axis, "the lengths");
    dx = select(positions(matrix, axis) < convert(lengths, Element::I64), dx, 0);
  }
  return reshape(dx, x.shape());
}

static void addExtremeGradients(Registry &ops) {
  for (llvm::StringRef name : {"Max", "Min"}) {
    ops.add(name + "Gradient", "output gradient input+", [](Node &node) {
      Tensors gradients;
      for (int64_t i = 2; i < node.numInputs(); ++i)
        gradients.push_back(toExtremes(node.floatInput(i), node.input(0), node.input(1), {}));
      return gradients;
    });
    ops.add("Reduce" + name + "Gradient", "gradient input output", [](Node &node) {
      Tensor x = node.floatInput(1);
      Ints axes = node.integers("axes");
      return toExtremes(x, node.input(2), node.input(0),
                        axes.empty() ? axisRange(0, x.rank()) : axes);
    });
  }
  for (auto [type, axis] : {std::pair("ColwiseMaxGradient", 1), {"RowwiseMaxGradient", 2}})
    ops.add(type, "input output gradient", [axis](Node &node) {
      return toExtremes(node.floatInput(0), node.input(1), node.input(2), {axis});
    });
  for (auto [type, front] :
       {std::pair("ReduceFrontMaxGradient", true), {"ReduceBackMaxGradient", false}})
    ops.add(type, "gradient input output lengths?",
            [front](Node &node) { return endMaxGradient(node, front); });

  auto inSegments = [](const Tensor &x, const Tensor &y, const Tensor &dy, const Tensor &ids) {
    return toExtremes(x, gather(y, ids, 0), gather(dy, ids, 0), {});
  };
  ops.add("LengthsMaxWithMainInputAndForwardOutputGradient", "output gradient lengths rows",
          [=](Node &node) {
            Tensor dy = node.floatInput(1);
            return inSegments(node.input(3), node.input(0), dy, readIdsByLengths(node, 2, dy));
          });
  ops.add("SortedSegmentRangeMaxGradient", "rows output gradient ids", [=](Node &node) {
    Tensor dy = node.floatInput(2);
    return inSegments(node.input(0), node.input(1), dy, readIds(node, 3, dy));
  });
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
  ops.add("SpatialBNGradient", "input scale gradient mean inverse", batchNormGradient)
      .limits("No `is_test`, and `num_batches` is 1.");
  ops.add("TopKGradient", "gradient indices input", topKGradient);
  ops.add("LogitGradient", "input gradient", logitGradient);
  ops.add("CbrtGradient", "gradient output", [](Node &node) {
    Tensor y = node.floatInput(1);
    return shapedLike(node.input(0), y) / (3 * y * y);
  });
  ops.add("RsqrtGradient", "gradient output", [](Node &node) {
    Tensor y = node.floatInput(1);
    return shapedLike(node.input(0), y) * y * y * y * -0.5;
  });
  ops.add("MeanGradient", "gradient", [](Node &node) {
    return Tensors(node.numOutputs(), node.floatInput(0) / node.numOutputs());
  });
  for (llvm::StringRef prefix : {"Lengths", "SparseLengths", "SparseLengthsIndicesInGradient"})
    ops.add(prefix + "WeightedSumWithMainInputGradient", "weights gradient lengths rows indices?",
            gradientsOfRowsAndWeights);
  addExtremeGradients(ops);
  for (const char *prefix :
       {"Lengths", "LengthsIndicesInGradient", "SparseLengths", "SparseLengthsIndicesInGradient"})
    addSegmentGradients(ops, prefix, readIdsByLengths);
  for (const char *prefix :
       {"SortedSegment", "UnsortedSegment", "SparseSortedSegment", "SparseUnsortedSegment"})
    addSegmentGradients(ops, prefix, readIds);
}

} // namespace doppio::frontend::caffe2
