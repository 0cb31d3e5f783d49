// Sampling an image at points that a tensor gives.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Interpolation.h"

namespace doppio::frontend::onnx {

namespace {

/// A sample's offset in the flattened images, its weight, and whether it lies inside its image.
struct Tap {
  Tensor offset, weight, inside;
};

/// One spatial axis of the image that is sampled.
struct GridAxis {
  Size size;
  bool alignCorners;
  llvm::StringRef padding;

  /// From [-1, 1] to pixels.
  Tensor toPixels(const Tensor &point) const {
    return alignCorners ? (point + 1) * 0.5 * (size - 1) : ((point + 1) * size - 1) * 0.5;
  }

  /// Moves a position into the image, unless the padding is zeros.
  Tensor confine(Tensor position) const {
    if (padding == "zeros")
      return position;
    if (padding == "reflection") {
      double margin = alignCorners ? 0 : 0.5;
      Size period = max(2 * (alignCorners ? size - 1 : size), 1);
      Tensor phase = rem(abs(position + margin), period);
      position = minimum(phase, period - phase) - margin;
    }
    return clamp(position, 0, size - 1);
  }

  Tap tapAt(const Tensor &pixel, const Tensor &weight) const {
    Tensor index = convert(clamp(pixel, 0, size - 1), Element::I64);
    return {index, weight, (pixel >= 0) & (pixel < size)};
  }

  llvm::SmallVector<Tap, 4> tapsAround(const Tensor &point, llvm::StringRef mode) const;
};

} // namespace

llvm::SmallVector<Tap, 4> GridAxis::tapsAround(const Tensor &point, llvm::StringRef mode) const {
  Tensor position = toPixels(point);
  if (mode.ends_with("cubic")) {
    llvm::SmallVector<Tap, 4> taps;
    for (int64_t step = -1; step <= 2; ++step) {
      Tensor pixel = floor(position) + step;
      taps.push_back(tapAt(confine(pixel), cubicWeight(pixel - position, -0.75)));
    }
    return taps;
  }
  position = confine(position);
  if (mode == "nearest")
    return {tapAt(round(position), point.builder().scalar(1.0, point.element()))};
  Tensor below = floor(position), fraction = position - below;
  return {tapAt(below, 1 - fraction), tapAt(below + 1, fraction)};
}

static Tensor importGridSample(Node &node) {
  constexpr int64_t kMaxSpatialAxes = 4; // The taps are spelled out, and grow exponentially.
  Tensor input = node.input(0), grid = node.input(1, "grid");
  llvm::StringRef mode =
      node.getChoice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  llvm::StringRef padding = node.getChoice("padding_mode", {"zeros", "border", "reflection"});
  bool alignCorners = node.getFlag("align_corners");
  int64_t spatial = input.rank() - 2;
  if (spatial < 1 || spatial > kMaxSpatialAxes || grid.rank() != input.rank())
    fail("the input and the grid must have one rank, from 3 to {0}", kMaxSpatialAxes + 2);
  grid = expectSize(grid, 0, input.size(0), "the input and the grid differ in their batch size");
  grid =
      widenHalf(expectSize(grid, -1, spatial, "a point needs a coordinate for each spatial axis"));

  Builder &builder = node.builder();
  llvm::SmallVector<Tap, 0> taps = {{squeeze(positions(grid, 0), -1),
                                     builder.scalar(1.0, grid.element()),
                                     builder.scalar(1.0, Element::Bool)}};
  for (int64_t i = 0; i < spatial; ++i) {
    GridAxis axis{input.size(i + 2), alignCorners, padding};
    // A point lists its coordinates from the last axis to the first.
    auto around = axis.tapsAround(squeeze(slice(grid, -1, spatial - 1 - i, 1), -1), mode);
    llvm::SmallVector<Tap, 0> extended;
    for (const Tap &a : taps)
      for (const Tap &b : around)
        extended.push_back(
            {a.offset * axis.size + b.offset, a.weight * b.weight, a.inside & b.inside});
    taps = std::move(extended);
  }

  bool blends = mode != "nearest";
  if (blends && !isFloat(input.element()))
    fail("the mode '{0}' is not supported for integers", mode);
  Tensor pixels = moveAxis(widenHalf(input), 1, -1), total;
  pixels =
      reshape(pixels, {product(llvm::ArrayRef(pixels.spec().shape).drop_back()), input.size(1)});
  for (const Tap &tap : taps) {
    Tensor term = select(unsqueeze(tap.inside, -1), gather(pixels, tap.offset, 0), 0);
    if (blends)
      term = term * convert(unsqueeze(tap.weight, -1), term.element());
    total = total ? total + term : term;
  }
  return convert(moveAxis(total, -1, 1), input.element());
}

static Tensor importAffineGrid(Node &node) {
  Tensor theta = node.input(0, "transforms");
  Shape size = readSizes(node.input(1, "size"), "the size");
  int64_t spatial = std::ssize(size) - 2;
  if (spatial < 1)
    fail("the size needs a batch, a channel and a spatial axis");
  Shape expected = {size[0], spatial, spatial + 1};
  Tensor matrices = widenHalf(
      expectShape(theta, expected, "the transforms must have the shape " + toString(expected)));
  bool alignCorners = node.getFlag("align_corners");
  auto column = [&](int64_t i) {
    return unsqueeze(squeeze(slice(matrices, 2, i, 1), 2), axisRange(1, spatial + 1));
  };
  Tensor grid = column(spatial);
  for (int64_t i = 0; i < spatial; ++i) {
    const Size &length = size[i + 2];
    Tensor twice = convert(node.builder().iota(length) * 2, matrices.element());
    Tensor points = (alignCorners ? twice / max(length - 1, 1) : (twice + 1) / length) - 1;
    grid = grid + column(spatial - 1 - i) * unsqueeze(points, axisRange(i - spatial, 0));
  }
  return convert(grid, theta.element());
}

void addSampling(Operators &ops) {
  ops.add("GridSample", importGridSample);
  ops.add("AffineGrid", importAffineGrid);
}

} // namespace doppio::frontend::onnx
