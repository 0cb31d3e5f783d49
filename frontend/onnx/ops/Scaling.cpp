#include "frontend/onnx/ops/Scaling.h"

#include "frontend/onnx/SizeValues.h"
#include "ir/Error.h"
#include "ir/Ops.h"
#include "ir/builder/Control.h"

#include <cmath>

namespace doppio::frontend::onnx {

/// Takes the simplest fraction that rounds to the f32 `scale`, as that is what the model's author
/// wrote: 10 * 0.7 is to be 7, and an exact fraction also serves for sizes chosen at run time.
static Scaling scaleBy(const Size &size, double scale) {
  if (!(scale > 0x1p-24 && scale < 0x1p24))
    fail("the scale {0} is out of range", scale);
  // The convergents of the continued fraction.
  double up = std::floor(scale), down = 1, lastUp = 1, lastDown = 0, rest = scale - up;
  while (static_cast<float>(up / down) != static_cast<float>(scale) && rest != 0) {
    double term = std::floor(1 / rest);
    rest = 1 / rest - term;
    lastUp = std::exchange(up, term * up + lastUp);
    lastDown = std::exchange(down, term * down + lastDown);
  }
  Size p = static_cast<int64_t>(up), q = static_cast<int64_t>(down);
  return {size, floorDiv(size * p, q), p, q};
}

/// The same fraction for a scale that data decides, as its i64 numerator and denominator.
static std::pair<Tensor, Tensor> simplestFraction(const Tensor &given) {
  Builder &builder = given.builder();
  Tensor wanted = convert(stopGradient(given), Element::F32), scale = convert(wanted, Element::F64);
  builder.check((scale > 0x1p-24) & (scale < 0x1p24), "a scale is out of range");
  auto state = [&](const Tensor &up, const Tensor &down, const Tensor &lastUp,
                   const Tensor &lastDown, const Tensor &rest) {
    Tensor differs = notEqual(convert(up / down, Element::F32), wanted) & (rest > 0);
    return Tensors{differs, up, down, lastUp, lastDown, rest};
  };
  auto refine = [&](const Size &, llvm::ArrayRef<Tensor> old) {
    Tensor inverse = 1 / old[5], term = floor(inverse);
    return LoopValues{
        state(term * old[1] + old[3], term * old[2] + old[4], old[1], old[2], inverse - term)};
  };
  Tensor one = builder.scalar(1.0, Element::F64), zero = builder.scalar(0.0, Element::F64);
  Tensors last = loop(builder, {.conditional = true},
                      state(floor(scale), one, one, zero, scale - floor(scale)), refine)
                     .carried;
  return {convert(last[1], Element::I64), convert(last[2], Element::I64)};
}

static Scaling scaleTo(const Size &from, const Size &to) {
  if (from != 0)
    if (Size factor = floorDiv(to, from); factor.isStatic() && factor != 0 && factor * from == to)
      return {from, to, factor, 1};
  return {from, to, to, from};
}

void keepAspectRatio(Scalings &all, const Ints &axes, bool least) {
  Size up = all[axes.front()].up, down = all[axes.front()].down;
  for (int64_t axis : llvm::drop_begin(axes)) {
    Size own = all[axis].up * down, best = up * all[axis].down;
    Size wins = least ? isAtLeast(best, own) : isAtLeast(own, best);
    up += wins * (all[axis].up - up);
    down += wins * (all[axis].down - down);
  }
  for (int64_t axis : axes) {
    Size from = all[axis].from;
    all[axis] = {from, floorDiv(2 * from * up + down, 2 * down), up, down};
  }
}

static Scalings unscaled(const Tensor &x) {
  return llvm::map_to_vector<0>(x.shape(),
                                [](const Size &size) { return Scaling{size, size, 1, 1}; });
}

/// The elements, each of rank 0. Those that are known stay so, even beside others that are not.
static void collectScales(const Tensor &list, Tensors &scales) {
  if (auto joined = list.value().getDefiningOp<net::ConcatOp>()) {
    for (const Tensor &part : list.builder().wrapAll(joined->getOperands()))
      collectScales(part, scales);
    return;
  }
  for (int64_t i = 0; i < list.size(0).value(); ++i)
    scales.push_back(squeeze(slice(list, 0, i, 1), 0));
}

Scalings scaleAxesBy(const Tensor &x, const Ints &axes, const Tensor &list) {
  std::string mismatch = llvm::formatv("there are {0} axes to resize, but {1} scales", axes.size(),
                                       list.numElements());
  Tensors scales, sizes;
  collectScales(expectShape(list, Size(std::ssize(axes)), mismatch), scales);
  Scalings all = unscaled(x);
  for (auto [axis, scale] : llvm::zip(axes, scales)) {
    if (std::optional<Array> known = tryEvaluate(scale)) {
      all[axis] = scaleBy(x.size(axis), known->getFloat(0));
      continue;
    }
    auto [up, down] = simplestFraction(scale);
    all[axis].up = bindSize(up);
    all[axis].down = bindSize(down);
    sizes.push_back(up * x.size(axis) / down);
  }
  Shape targets = readSizes(sizes, "the scaled shape");
  llvm::ArrayRef<Size> next = targets;
  for (int64_t axis : axes)
    if (!all[axis].up.isStatic())
      all[axis].to = next.consume_front();
  return all;
}

Scalings scaleAxesTo(const Tensor &x, const Ints &axes, llvm::ArrayRef<Size> targets) {
  if (targets.size() != axes.size())
    fail("there are {0} axes to resize, but {1} sizes", axes.size(), targets.size());
  Scalings all = unscaled(x);
  for (auto [axis, target] : llvm::zip(axes, targets)) {
    x.builder().require(Predicate::Ge, target, 0, "a size is negative");
    all[axis] = scaleTo(x.size(axis), target);
  }
  return all;
}

} // namespace doppio::frontend::onnx
