// Nonlinearities.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"
#include "frontend/layers/Rectifiers.h"
#include "ir/builder/Training.h"

namespace doppio::frontend::caffe2 {

static Tensor parametricRelu(Node &node) {
  Tensor x = node.floatInput(0), slopes = asVector(node.input(1));
  if (slopes.size(0) == 1)
    return leakyUnit(x, reshape(slopes, {}));
  return leakyUnit(x, alongAxis(slopes, x, node.channelAxis(), "the slopes"));
}

static Tensor clip(Node &node, const Tensor &x) {
  if (node.has("min") && node.has("max"))
    return clamp(x, node.real("min"), node.real("max"));
  if (node.has("min"))
    return maximum(x, node.real("min"));
  return node.has("max") ? minimum(x, node.real("max")) : x;
}

/// With indices, only those rows are clipped.
static Tensor ensureClipped(Node &node) {
  Tensor x = node.floatInput(0);
  if (!node.hasInput(1))
    return clip(node, x);
  Tensor indices = checkIndices(asVector(node.integerInput(1)), x.size(0));
  return scatter(Combine::Replace, x, indices, clip(node, gather(x, indices, 0)), 0);
}

static Tensor gatedLinearUnit(Node &node) {
  Tensor x = node.floatInput(0);
  int64_t axis = node.integer("dim", -1);
  Size half = divideEvenly(node.builder(), x.size(axis), 2, "the size along 'dim'");
  return slice(x, axis, 0, half) * sigmoid(slice(x, axis, half, half));
}

static Results dropout(Node &node) {
  Tensor x = node.floatInput(0);
  if (node.flag("is_test"))
    return {x, Opaque{"a dropout mask, which is_test leaves unset"}};
  double ratio = node.real("ratio", 0.5);
  if (!(ratio >= 0 && ratio <= 1))
    fail("the argument 'ratio' must be between 0 and 1, but is {0}", ratio);
  Tensor all = node.builder().full(x.shape(), 1, Element::Bool);
  if (ratio == 0)
    return {x, all};
  Tensor training = isTraining(node.builder()), kept = node.uniform(x.shape()) >= ratio;
  return {select(training, select(kept, x * (ratio < 1 ? 1 / (1 - ratio) : 0), 0), x),
          select(training, kept, all)};
}

void addActivations(Registry &ops) {
  ops.add("Relu", [](Node &node) { return relu(node.input(0)); });
  ops.add("ReluN", [](Node &node) { return clamp(node.floatInput(0), 0, node.real("n", 6)); });
  ops.add("LeakyRelu",
          [](Node &node) { return leakyUnit(node.floatInput(0), node.real("alpha", 0.01)); });
  ops.add("PRelu", "input slopes", parametricRelu);
  ops.add("ThresholdedRelu", [](Node &node) {
    Tensor x = node.floatInput(0);
    return select(x <= node.real("alpha", 1), 0, x);
  });
  ops.add("Elu",
          [](Node &node) { return exponentialUnit(node.floatInput(0), node.real("alpha", 1)); });
  ops.add("Selu", [](Node &node) {
    return node.real("scale", 1.0507009873554805) *
           exponentialUnit(node.floatInput(0), node.real("alpha", 1.6732632423543772));
  });
  ops.add("Clip", [](Node &node) { return clip(node, node.floatInput(0)); });
  ops.add("EnsureClipped", "input indices? gradient?", ensureClipped);
  ops.add("StumpFunc",
          [](Node &node) {
            Tensor x = node.floatInput(0),
                   low = node.builder().scalar(node.real("low_value", 0), x.element());
            return select(x <= node.real("threshold", 0), low, node.real("high_value", 0));
          })
      .noGradient();

  ops.add("Sigmoid", [](Node &node) { return sigmoid(node.floatInput(0)); });
  ops.add("HardSigmoid", [](Node &node) {
    return clamp(node.floatInput(0) * node.real("alpha", 0.2) + node.real("beta", 0.5), 0, 1);
  });
  ops.add("Logit", [](Node &node) {
    double margin = node.real("eps", 1e-6);
    Tensor p = clamp(node.floatInput(0), margin, 1 - margin);
    return log(p / (1 - p));
  });
  ops.add("Softplus", [](Node &node) { return softplus(node.floatInput(0)); });
  ops.add("Softsign", [](Node &node) {
    Tensor x = node.floatInput(0);
    return x / (1 + abs(x));
  });
  ops.add("Swish", [](Node &node) {
    Tensor x = node.floatInput(0);
    return x * sigmoid(x);
  });
  ops.add("Mish", [](Node &node) {
    Tensor x = node.floatInput(0);
    return x * tanh(softplus(x));
  });
  ops.add("Gelu", [](Node &node) { return gelu(node.floatInput(0), node.flag("fast_gelu")); });
  ops.add("Glu", gatedLinearUnit);

  ops.add("Softmax", [](Node &node) {
    Tensor x = node.floatInput(0);
    int64_t axis = x.axis(node.integer("axis", 1));
    Tensor rows = reshape(x, join({sizesBefore(x, axis), {product(sizesFrom(x, axis))}}));
    return reshape(softmax(rows, -1), x.shape());
  });
  ops.add("Dropout", dropout).limits("The mask differs from Caffe2's.");
}

} // namespace doppio::frontend::caffe2
