// Operators that resize, pad or rearrange images.

#include "frontend/caffe2/Geometry.h"
#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"
#include <cmath>

namespace doppio::frontend::caffe2 {

static Tensor readImage(Node &node) {
  return toChannelsFirst(node, withRank(node.input(0), 4, "the input"));
}

/// Those of the height and the width.
static llvm::SmallVector<double> readScales(Node &node) {
  llvm::SmallVector<double> scales{node.real("height_scale", 1), node.real("width_scale", 1)};
  if (node.hasInput(1))
    scales = evaluate(withElements(node.setting(1), {2}, "the scales"), "the scales").floats();
  for (double scale : scales)
    if (!(scale > 0 && scale <= INT16_MAX))
      fail("the scale {0} is out of range", scale);
  return scales;
}

/// Caffe2 multiplies in float32 and truncates. A size expression can follow that only for a scale
/// with few bits, whose products are exact.
static Size scaleSize(const Size &size, double scale) {
  constexpr int64_t kDenominator = 256;
  if (size.isStatic()) {
    float scaled = static_cast<float>(size.value()) * static_cast<float>(scale);
    if (scaled > 0x1p62F)
      fail("the result is too large");
    return static_cast<int64_t>(scaled);
  }
  double numerator = scale * kDenominator;
  if (numerator != std::floor(numerator))
    fail("a size that is chosen at run time can be scaled only by a multiple of 1/{0}, not by "
         "{1:f6}",
         kDenominator, scale);
  return floorDiv(size * static_cast<int64_t>(numerator), kDenominator);
}

static Tensor floatPositions(Builder &builder, const Size &count) {
  return convert(builder.iota(count), Element::F32);
}

static Tensor resizeNearest(Node &node) {
  Tensor x = readImage(node);
  Ints repeats(4, 1);
  int64_t axis = 2;
  for (double scale : readScales(node)) {
    if (scale == std::floor(scale)) {
      repeats[axis] = static_cast<int64_t>(scale);
    } else {
      Tensor source = floatPositions(node.builder(), scaleSize(x.size(axis), scale)) / scale;
      x = gather(x, convert(source, Element::I64), axis);
    }
    ++axis;
  }
  return toNodeOrder(node, repeatElements(x, repeats));
}

/// The corners of the input and of the result coincide.
static Tensor interpolate(const Tensor &x, int64_t axis, const Size &size) {
  Builder &builder = x.builder();
  Tensor ratio = builder.scalar(x.size(axis) - 1, Element::F32) / max(size - 1, 1);
  Tensor source = floatPositions(builder, size) * ratio, below = convert(source, Element::I64);
  Tensor low = gather(x, below, axis), high = gather(x, below + 1, axis);
  Tensor weight = alongAxis(convert(source - floor(source), x.element()), low, axis, "the weights");
  return (1 - weight) * low + weight * high;
}

static Tensor upsampleBilinear(Node &node) {
  if (node.channelsLast())
    node.refuse("order");
  Tensor x = withRank(node.floatInput(0), 4, "the input");
  llvm::SmallVector<double> scales = readScales(node);
  x = interpolate(x, 3, scaleSize(x.size(3), scales[1]));
  return interpolate(x, 2, scaleSize(x.size(2), scales[0]));
}

static Tensor padImage(Node &node) {
  if (readLegacyPad(node) != LegacyPad::None)
    node.refuse("legacy_pad");
  Tensor x = readImage(node);
  Window window = readWindow(node, {1, 1});
  Shape before = join({{0, 0}, window.before}), after = join({{0, 0}, window.after});
  llvm::StringRef mode = node.text("mode", "constant");
  if (mode == "constant")
    return toNodeOrder(node, pad(x, before, after, node.real("value", 0)));
  if (mode != "reflect" && mode != "edge")
    node.refuse("mode");
  return toNodeOrder(
      node, padFromInside(x, before, after, mode == "edge" ? Border::Edge : Border::Reflect));
}

static Tensor channelShuffle(Node &node) {
  Tensor x = toChannelsFirst(node, node.input(0));
  int64_t groups = node.count("group", 1, 1);
  Size perGroup = divideEvenly(node.builder(), x.size(1), groups, "the number of channels");
  Tensor grouped = reshape(x, join({{x.size(0), groups, perGroup}, sizesFrom(x, 2)}));
  return toNodeOrder(node, reshape(moveAxis(grouped, 1, 2), x.shape()));
}

namespace {
/// The arguments of SpaceToBatch and BatchToSpace.
struct Blocks {
  explicit Blocks(Node &node) : side(node.count("block_size", 1, 2)) {
    if (node.channelsLast())
      node.refuse("order");
    auto margin = [&](llvm::StringRef name) {
      return node.count(name, 0, node.count("pad", 0, 0));
    };
    before = {0, 0, margin("pad_t"), margin("pad_l")};
    after = {0, 0, margin("pad_b"), margin("pad_r")};
  }

  /// From `[N, C, H / side, side, W / side, side]` to `[side, side, N, C, H / side, W / side]`.
  static constexpr std::array<int64_t, 6> kToBatch{3, 5, 0, 1, 2, 4};

  int64_t side;
  Shape before, after;
};
} // namespace

static Tensor spaceToBatch(Node &node) {
  Blocks blocks(node);
  int64_t side = blocks.side;
  Tensor x = pad(readImage(node), blocks.before, blocks.after);
  Size height = divideEvenly(node.builder(), x.size(2), side, "the padded height");
  Size width = divideEvenly(node.builder(), x.size(3), side, "the padded width");
  Tensor cut = reshape(x, {x.size(0), x.size(1), height, side, width, side});
  return reshape(transpose(cut, Blocks::kToBatch),
                 {x.size(0) * side * side, x.size(1), height, width});
}

static Tensor batchToSpace(Node &node) {
  Blocks blocks(node);
  int64_t side = blocks.side;
  Tensor x = readImage(node);
  Size batch = divideEvenly(node.builder(), x.size(0), side * side, "the batch size");
  Tensor cut = reshape(x, join({{side, side, batch}, sizesFrom(x, 1)}));
  Tensor y = reshape(transpose(cut, invertPermutation(Blocks::kToBatch)),
                     {batch, x.size(1), x.size(2) * side, x.size(3) * side});
  for (int64_t axis : {2, 3}) {
    Size kept = y.size(axis) - blocks.before[axis] - blocks.after[axis];
    node.builder().require(Predicate::Ge, kept, 0, "the padding is larger than the image");
    y = slice(y, axis, blocks.before[axis], kept);
  }
  return y;
}

void addImages(Registry &ops) {
  ops.add("NCHW2NHWC", [](Node &node) { return moveAxis(node.input(0), 1, -1); });
  ops.add("NHWC2NCHW", [](Node &node) { return moveAxis(node.input(0), -1, 1); });
  ops.add("ResizeNearest", "input scales?", resizeNearest);
  ops.add("UpsampleBilinear", "input scales?", upsampleBilinear);
  ops.add("PadImage", padImage);
  ops.add("ChannelShuffle", channelShuffle);
  ops.add("SpaceToBatch", spaceToBatch);
  ops.add("BatchToSpace", batchToSpace);
}

} // namespace doppio::frontend::caffe2
