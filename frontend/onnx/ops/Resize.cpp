// Resizing, one axis at a time.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Interpolation.h"
#include "frontend/onnx/ops/Scaling.h"

namespace doppio::frontend::onnx {

namespace {

struct Method {
  llvm::StringRef mode, coordinates = "asymmetric";
  /// Empty for the old operators, which round down when they enlarge and up when they shrink.
  llvm::StringRef rounding;
  double cubicSlope = 0, outsideValue = 0;
  bool antialias = false, excludeOutside = false;
};

} // namespace

/// Where each element of the result lies in the input. Each position is one division of whole
/// numbers in f64, so a tie between two neighbours is exactly a tie.
static Tensor sourcePositions(Builder &builder, const Scaling &s, llvm::StringRef coordinates) {
  Tensor i = convert(builder.iota(s.to), Element::F64);
  if (s.cropStart) {
    Size isSingle = 1 - isAtLeast(s.to, 2);
    Tensor span = (s.cropEnd - s.cropStart) * (s.from - 1);
    return (i + isSingle) * span / (s.to - 1 + 2 * isSingle) + s.cropStart * (s.from - 1);
  }
  if (coordinates == "align_corners")
    return i * (s.from - 1) / max(s.to - 1, 1);
  if (coordinates == "asymmetric")
    return i * s.down / s.up;
  Size offset = s.down;
  if (coordinates != "tf_half_pixel_for_nn")
    offset = offset - s.up;
  if (coordinates == "half_pixel_symmetric")
    offset += s.from * s.up - s.to * s.down;
  if (coordinates == "pytorch_half_pixel")
    offset *= isAtLeast(s.to, 2);
  return (i * (2 * s.down) + offset) / (2 * s.up);
}

static Tensor gatherClamped(const Tensor &x, const Tensor &places, int64_t axis) {
  return gather(x, convert(clamp(places, 0, x.size(axis) - 1), Element::I64), axis);
}

static Tensor nearestTo(const Tensor &source, const Scaling &s, llvm::StringRef rounding) {
  if (rounding.empty())
    return select(source.builder().scalar(s.up) >= s.down, floor(source), ceil(source));
  if (rounding == "round_prefer_floor")
    return ceil(source - 0.5);
  if (rounding == "round_prefer_ceil")
    return floor(source + 0.5);
  return rounding == "floor" ? floor(source) : ceil(source);
}

static Tensor interpolate(const Tensor &x, int64_t axis, const Tensor &source, const Scaling &s,
                          const Method &method) {
  Builder &builder = x.builder();
  bool cubic = method.mode == "cubic";
  Size reach = cubic ? 2 : 1;
  // Against aliasing, shrinking stretches the kernel by as much.
  if (method.antialias)
    reach = max(reach, ceilDiv(reach * s.down, max(s.up, 1)));
  Tensor center = unsqueeze(source, 1);
  Tensor places = floor(center) + convert(builder.iota(2 * reach) - (reach - 1), Element::F64);
  Tensor distance = places - center;
  if (method.antialias)
    distance = distance * min(s.up, s.down) / s.down;
  Tensor weights = cubic ? cubicWeight(distance, method.cubicSlope) : linearWeight(distance);
  if (method.excludeOutside)
    weights = select((places >= 0) & (places < s.from), weights, 0);
  if (method.excludeOutside || method.antialias)
    weights = weights / sum(weights, 1);
  weights = convert(weights, x.element());

  if (!reach.isStatic() || reach.value() > 2) {
    weights = unsqueeze(weights, axisRange(axis + 1 - x.rank(), 0));
    return squeeze(sum(gatherClamped(x, places, axis) * weights, axis + 1), axis + 1);
  }
  // A few terms that are spelled out fuse into one loop.
  Tensor total;
  for (int64_t tap = 0; tap < 2 * reach.value(); ++tap) {
    Tensor samples = gatherClamped(x, squeeze(slice(places, 1, tap, 1), 1), axis);
    Tensor term = samples * alongAxis(slice(weights, 1, tap, 1), samples, axis, "the weights");
    total = total ? total + term : term;
  }
  return total;
}

/// Whether the method copies element `i / factor` to place `i`, for any whole factor.
static bool repeatsElements(const Method &method) {
  if (method.mode != "nearest")
    return false;
  if (method.coordinates == "asymmetric" || method.coordinates == "tf_half_pixel_for_nn")
    return method.rounding.empty() || method.rounding == "floor";
  return method.coordinates.contains("half_pixel") && method.rounding.starts_with("round");
}

static Tensor resize(const Tensor &x, const Scalings &all, const Method &method) {
  bool nearest = method.mode == "nearest", rounds = !nearest && !isFloat(x.element());
  Tensor y = nearest  ? x
             : rounds ? convert(x, bytesOf(x.element()) < 4 ? Element::F32 : Element::F64)
                      : widenHalf(x);
  Ints factors(x.rank(), 1);
  Tensor outside;
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    const Scaling &s = all[axis];
    if (s.changesNothing())
      continue;
    if (repeatsElements(method) && s.down == 1 && s.up.isStatic() && s.to == s.from * s.up) {
      factors[axis] = s.up.value();
      continue;
    }
    Tensor source = sourcePositions(x.builder(), s, method.coordinates);
    y = nearest ? gatherClamped(y, nearestTo(source, s, method.rounding), axis)
                : interpolate(y, axis, source, s, method);
    if (s.cropStart) {
      Tensor beyond = alongAxis((source < 0) | (source > s.from - 1), y, axis, "the positions");
      outside = outside ? outside | beyond : beyond;
    }
  }
  if (outside)
    y = select(outside, method.outsideValue, y);
  return convert(repeatElements(rounds ? round(y) : y, factors), x.element());
}

static Scalings readScalings(Node &node, const Tensor &x, const Ints &axes) {
  Tensor scales = node.optionalInput(2, "scales"), sizes = node.optionalInput(3, "sizes");
  llvm::StringRef policy =
      node.getChoice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  bool hasScales = scales && scales.numElements() != 0;
  if (hasScales == (sizes && sizes.numElements() != 0))
    fail("it needs either scales or sizes");
  if (hasScales)
    return scaleAxesBy(x, axes, scales);

  Scalings all = scaleAxesTo(x, axes, readSizes(sizes, "the sizes"));
  if (policy != "stretch")
    keepAspectRatio(all, axes, policy == "not_larger");
  return all;
}

/// Upsample, and Resize before version 11.
static Tensor importUpsample(Node &node) {
  Tensor x = node.input(0);
  auto listOf = [&](llvm::ArrayRef<double> values) {
    return node.builder().constant(Array::ofFloats(Element::F32, std::ssize(values), values));
  };
  Tensor scales = node.has("height_scale")
                      ? listOf({1, 1, node.getFloat("height_scale"), node.getFloat("width_scale")})
                  : node.has("scales") ? listOf(node.getFloats("scales"))
                                       : node.input(1, "scales");
  Method method{node.getChoice("mode", {"nearest", "linear", "bilinear"})};
  return resize(x, scaleAxesBy(x, axisRange(0, x.rank()), scales), method);
}

static Tensor importResize(Node &node) {
  if (node.opset() < 11)
    return importUpsample(node);
  Tensor x = node.input(0), region = node.optionalInput(1, "region");
  Method method{.mode = node.getChoice("mode", {"nearest", "linear", "cubic"}),
                .coordinates = node.getChoice("coordinate_transformation_mode",
                                              {"half_pixel", "half_pixel_symmetric",
                                               "pytorch_half_pixel", "align_corners", "asymmetric",
                                               "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
                .rounding = node.getChoice(
                    "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
                .cubicSlope = node.getFloat("cubic_coeff_a", -0.75),
                .outsideValue = node.getFloat("extrapolation_value", 0),
                .antialias = node.getFlag("antialias"),
                .excludeOutside = node.getFlag("exclude_outside")};
  Ints axes = node.getInts("axes", axisRange(0, x.rank()));
  llvm::SmallVector<bool> seen(x.rank());
  for (int64_t &axis : axes) {
    axis = x.axis(axis);
    if (std::exchange(seen[axis], true))
      fail("axis {0} is given twice", axis);
  }

  Scalings all = readScalings(node, x, axes);
  if (method.coordinates == "tf_crop_and_resize") {
    int64_t count = std::ssize(axes);
    region = expectShape(convert(node.input(1, "region"), Element::F64), Size(2 * count),
                         "the region must have a start and an end for each axis");
    for (int64_t i = 0; i < count; ++i) {
      all[axes[i]].cropStart = slice(region, 0, i, 1);
      all[axes[i]].cropEnd = slice(region, 0, count + i, 1);
    }
  }
  return resize(x, all, method);
}

void addResize(Operators &ops) {
  ops.add("Resize", importResize);
  ops.add("Upsample", importUpsample);
}

} // namespace doppio::frontend::onnx
