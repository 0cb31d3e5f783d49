// Operators that scale a tensor by its own statistics, or by saved ones.

#include "frontend/caffe2/Geometry.h"
#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/caffe2/Statistics.h"
#include "frontend/layers/Layers.h"
#include "frontend/layers/Norms.h"
#include "ir/builder/Training.h"

namespace doppio::frontend::caffe2 {

static double readEpsilon(Node &node) { return node.real("epsilon", 1e-5); }

/// Inputs 1 and 2 are the scale and the bias of each channel.
static Tensor scaleChannels(Node &node, const Tensor &x, int64_t axis) {
  return x * alongAxis(node.input(1), x, axis, "the scale") +
         alongAxis(node.input(2), x, axis, "the bias");
}

static Tensor frozenBatchNorm(Node &node) {
  return batchNorm(node.floatInput(0), node.input(1), node.input(2), node.setting(3),
                   node.setting(4), readEpsilon(node), node.channelAxis());
}

static Results trainBatchNorm(Node &node) {
  Tensor x = node.floatInput(0);
  int64_t channelAxis = x.axis(node.channelAxis());
  Ints axes = axisRange(0, x.rank());
  llvm::erase(axes, channelAxis);
  Size count = product(permute(x.shape(), axes));
  Tensor batchMean = asVector(meanOrZero(x, axes)), batchVariance = asVector(variance(x, axes));

  double momentum = node.real("momentum", 0.9);
  Tensor training = isTraining(node.builder()), hasItems = node.builder().scalar(count) > 0;
  auto blend = [&](int64_t input, const Tensor &observed) {
    Tensor running = withElements(node.input(input), observed.shape(), "the running statistics");
    Tensor next = momentum * running + (1 - momentum) * stopGradient(observed);
    return select(training, select(hasItems, next, running), running);
  };
  Tensor y = scaleChannels(node, normalize(x, axes, readEpsilon(node)), channelAxis);
  return {select(training, y, frozenBatchNorm(node)), blend(3, batchMean),
          blend(4, batchVariance * count / (count - 1)), batchMean,
          select(hasItems, 1 / sqrt(batchVariance + readEpsilon(node)), 0)};
}

static Results spatialBatchNorm(Node &node) {
  if (node.integer("num_batches", 1) != 1)
    node.refuse("num_batches");
  return node.flag("is_test") ? frozenBatchNorm(node) : trainBatchNorm(node);
}

/// `grouped` is `x` as `[N, groups, ...]`. The statistics are `[N, groups]`.
static Results normalizeGroups(Node &node, const Tensor &x, const Tensor &grouped) {
  Ints axes = axisRange(2, grouped.rank());
  Tensor y = reshape(normalize(grouped, axes, readEpsilon(node)), x.shape());
  return {toNodeOrder(node, scaleChannels(node, y, 1)), squeeze(mean(grouped, axes), axes),
          squeeze(1 / sqrt(variance(grouped, axes) + readEpsilon(node)), axes)};
}

static Results instanceNorm(Node &node) {
  Tensor x = toChannelsFirst(node, node.floatInput(0));
  return normalizeGroups(node, x, x);
}

static Results groupNorm(Node &node) {
  Tensor x = toChannelsFirst(node, node.floatInput(0));
  int64_t groups = node.count("group", 1, 32);
  Size perGroup = divideEvenly(node.builder(), x.size(1), groups, "the number of channels");
  return normalizeGroups(node, x,
                         reshape(x, join({{x.size(0), groups, perGroup}, sizesFrom(x, 2)})));
}

/// Inputs 1 and 2 are the scale and the bias of each element from `axis` on.
static Tensor scaleElements(Node &node, const Tensor &x, int64_t axis) {
  Shape item = sizesFrom(x, axis);
  return x * withElements(node.input(1), item, "the scale") +
         withElements(node.input(2), item, "the bias");
}

static Results layerNorm(Node &node) {
  Tensor x = node.floatInput(0);
  int64_t axis = x.axis(node.integer("axis", 1));
  Ints axes = axisRange(axis, x.rank());
  Tensor y = normalize(x, axes, readEpsilon(node));
  Shape perItem = join({sizesBefore(x, axis), {1}});
  return {node.flag("elementwise_affine") ? scaleElements(node, y, axis) : y,
          reshape(mean(x, axes), perItem),
          reshape(sqrt(variance(x, axes) + readEpsilon(node)), perItem)};
}

static Results rmsNorm(Node &node) {
  Tensor x = node.floatInput(0);
  int64_t axis = x.axis(node.integer("axis", 1));
  Ints axes = axisRange(axis, x.rank());
  Tensor factor = 1 / sqrt(mean(x * x, axes) + node.real("eps", 0));
  return {scaleElements(node, x * factor, axis), squeeze(factor, axes)};
}

static Results localResponseNorm(Node &node) {
  Tensor x = withRank(node.floatInput(0), 4, "the input");
  int64_t size = node.count("size", 1), axis = x.axis(node.channelAxis());
  if (size % 2 == 0)
    node.refuse("size", "it must be odd");
  Tensor squares = localSquares(x, axis, size);
  Tensor scale = node.real("bias", 1) + squares * (node.real("alpha") / static_cast<double>(size));
  return {x * pow(scale, -node.real("beta")), scale};
}

void addNormalization(Registry &ops) {
  ops.add("SpatialBN", "input scale bias mean variance", spatialBatchNorm)
      .limits("`num_batches` is 1.");
  ops.add("InstanceNorm", "input scale bias", instanceNorm);
  ops.add("GroupNorm", "input scale bias", groupNorm);
  ops.add("LayerNorm", "input scale? bias?", layerNorm);
  ops.add("RMSNorm", "input scale bias", rmsNorm);
  ops.add("LRN", localResponseNorm).limits("`size` is odd.");
  ops.add("Normalize", [](Node &node) {
    constexpr double kLeastNorm = 1e-12;
    Tensor x = node.floatInput(0);
    return x / maximum(normOfPowers(sum(x * x, {node.integer("axis", -1)}), 2), kLeastNorm);
  });
  ops.add("NormalizeL1", [](Node &node) {
    Tensor x = node.floatInput(0), norm = sum(abs(x), {node.integer("axis", -1)});
    return x / select(equal(norm, 0), 1, norm);
  });
}

} // namespace doppio::frontend::caffe2
