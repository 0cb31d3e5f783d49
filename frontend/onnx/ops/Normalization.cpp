#include "frontend/layers/Layers.h"
#include "frontend/layers/Norms.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Norms.h"
#include "ir/builder/Training.h"

namespace doppio::frontend::onnx {

static double readEpsilon(Node &node) { return node.getFloat("epsilon", 1e-5F); }

/// `x` in the type that its statistics are computed in: f32, or more if either asks for it.
static Tensor stashed(Node &node, const Tensor &x) {
  bool wide = node.getElement("stash_type", Element::F32) == Element::F64;
  return wide ? convert(x, Element::F64) : widenHalf(x);
}

static Tensor variance(const Tensor &x, llvm::ArrayRef<int64_t> axes) {
  Tensor centered = x - mean(x, axes);
  return mean(centered * centered, axes);
}

static Tensor scaleChannels(const Tensor &x, const Tensor &scale, const Tensor &bias) {
  return x * alongAxis(convert(scale, x.element()), x, 1, "the scale") +
         alongAxis(convert(bias, x.element()), x, 1, "the bias");
}

static Results importBatchNormalization(Node &node) {
  Tensor input = node.input(0), scale = node.input(1, "scale"), bias = node.input(2, "bias");
  Tensor oldMean = node.input(3, "mean"), oldVariance = node.input(4, "variance");
  double epsilon = readEpsilon(node), momentum = node.getFloat("momentum", 0.9F);
  // Before version 14, it is the outputs for the statistics that ask for training.
  bool training = node.getFlag("training_mode", node.opset() < 14 && node.hasOutput(1));
  training &= !node.getFlag("is_test");

  // Without `spatial`, each position has statistics of its own, as if it were a channel.
  Tensor x = input;
  if (!node.getFlag("spatial", true) && scale.numElements() != x.size(1))
    x = reshape(x, {x.size(0), product(llvm::ArrayRef(x.spec().shape).drop_front())});
  else if (x.rank() == 1)
    x = unsqueeze(x, 1);
  Tensor inference =
      reshape(batchNorm(x, scale, bias, oldMean, oldVariance, epsilon, 1), input.shape());
  if (!training)
    return inference;

  x = widenHalf(x);
  Ints axes = axisRange(2, x.rank());
  axes.push_back(0);
  auto blend = [&](const Tensor &old, const Tensor &current) {
    Tensor update = convert(reshape(stopGradient(current), old.shape()), old.element());
    return old * momentum + update * (1 - momentum);
  };
  Tensor y = scaleChannels(normalize(x, axes, epsilon), scale, bias);
  Tensor newMean = blend(oldMean, mean(x, axes)), spread = variance(x, axes);
  // The output has the batch's own variance. The state has the unbiased one, as in PyTorch.
  Size count = product(permute(x.shape(), axes));
  markRunning(oldMean, newMean);
  markRunning(oldVariance, blend(oldVariance, spread * count / max(count - 1, 1)));
  Tensor learns = isTraining(node.builder());
  return {select(learns, reshape(convert(y, input.element()), input.shape()), inference),
          select(learns, newMean, oldMean),
          select(learns, blend(oldVariance, spread), oldVariance)};
}

static Tensor importInstanceNormalization(Node &node) {
  Tensor x = node.input(0), scale = node.input(1, "scale"), bias = node.input(2, "bias");
  if (x.rank() < 3)
    fail("the input needs a batch, a channel and a spatial axis");
  return scaleChannels(normalize(x, axisRange(2, x.rank()), readEpsilon(node)), scale, bias);
}

static Tensor importGroupNormalization(Node &node) {
  Tensor x = node.input(0), scale = node.input(1, "scale"), bias = node.input(2, "bias");
  int64_t groups = node.getInt("num_groups");
  if (groups < 1)
    fail("the attribute 'num_groups' must be positive");
  node.builder().require(
      Predicate::Eq, mod(x.size(1), groups), 0,
      llvm::formatv("{0} channels do not divide into {1} groups", x.size(1), groups));
  Shape grouped = x.shape();
  grouped[1] = floorDiv(x.size(1), groups);
  grouped.insert(grouped.begin() + 1, groups);
  Tensor y =
      normalize(reshape(stashed(node, x), grouped), axisRange(2, x.rank() + 1), readEpsilon(node));
  y = convert(y, x.element());
  // Before version 21 there is a scale for each group, and not for each channel.
  if (node.opset() < 21 && scale.numElements() == groups)
    return reshape(scaleChannels(y, scale, bias), x.shape());
  return scaleChannels(reshape(y, x.shape()), scale, bias);
}

static Ints trailingAxes(Node &node, const Tensor &x) {
  return axisRange(x.axis(node.getInt("axis", -1)), x.rank());
}

static Results importLayerNormalization(Node &node) {
  Tensor input = node.input(0), scale = node.input(1, "scale");
  Tensor bias = node.optionalInput(2, "bias"), x = stashed(node, input);
  Ints axes = trailingAxes(node, x);
  double epsilon = readEpsilon(node);
  Tensor y = convert(normalize(x, axes, epsilon), input.element()) * broadcastTo(scale, x.shape());
  if (bias)
    y = y + broadcastTo(bias, x.shape());
  if (!node.wants(1) && !node.wants(2))
    return y;
  Element stash = node.getElement("stash_type", Element::F32);
  return {y, convert(mean(x, axes), stash), convert(1 / sqrt(variance(x, axes) + epsilon), stash)};
}

static Results importRMSNormalization(Node &node) {
  Tensor x = stashed(node, node.input(0)), scale = node.input(1, "scale");
  Ints axes = trailingAxes(node, x);
  double epsilon = readEpsilon(node);
  Tensor y =
      convert(rmsNormalize(x, axes, epsilon), scale.element()) * broadcastTo(scale, x.shape());
  if (!node.wants(1))
    return y;
  Element stash = node.getElement("stash_type", Element::F32);
  return {y, convert(1 / sqrt(mean(x * x, axes) + epsilon), stash)};
}

static Tensor importMeanVarianceNormalization(Node &node) {
  Tensor input = node.input(0), x = widenHalf(input);
  Ints axes = node.getInts("axes", Ints{0, 2, 3});
  if (axes.empty())
    axes = axisRange(0, x.rank());
  Tensor deviation = sqrt(variance(x, axes)) + node.getFloat("epsilon", 1e-9F);
  return convert((x - mean(x, axes)) / deviation, input.element());
}

static Tensor importLpNormalization(Node &node) {
  Tensor input = node.input(0), x = widenHalf(input);
  Tensor norm = lpNorm(x, node.getFloat("p", 2), node.getInt("axis", -1));
  return convert(x / select(equal(norm, 0), 1, norm), input.element());
}

static Tensor importLRN(Node &node) {
  Tensor input = node.input(0), x = widenHalf(input);
  int64_t size = node.getCount("size"), channels = x.axis(1);
  Tensor squares = localSquares(x, channels, size);
  double alpha = node.getFloat("alpha", 1e-4F) / static_cast<double>(size);
  Tensor y = x * pow(squares * alpha + node.getFloat("bias", 1), -node.getFloat("beta", 0.75));
  return convert(y, input.element());
}

void addNormalization(Operators &ops) {
  ops.add("BatchNormalization", importBatchNormalization);
  ops.add("InstanceNormalization", importInstanceNormalization);
  ops.add("GroupNormalization", importGroupNormalization);
  ops.add("LayerNormalization", importLayerNormalization);
  ops.add("RMSNormalization", importRMSNormalization);
  // ONNX Runtime's name for it, which it puts into the default domain.
  ops.add("SimplifiedLayerNormalization", importRMSNormalization);
  ops.add("MeanVarianceNormalization", importMeanVarianceNormalization);
  ops.add("LpNormalization", importLpNormalization);
  ops.add("LRN", importLRN);
}

} // namespace doppio::frontend::onnx
