// Along an axis with stride s, y[q s + p] = sum over j of x[q - j] w[p + s j]. So each phase p is a
// convolution with stride 1, and nothing need be multiplied by the zeros between the inputs.

#include "passes/layout/TransposedConvolution.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// `x` with `step - 1` zeros between its elements along `axis`, from `start`, in a length of
/// `size`.
static Tensor spread(const Tensor &x, int64_t axis, int64_t start, int64_t step, const Size &size) {
  Shape starts(x.rank(), 0), shape = x.shape();
  Ints steps(x.rank(), 1);
  starts[axis] = start;
  steps[axis] = step;
  shape[axis] = size;
  return stridedPad(x, starts, steps, shape);
}

/// `x` with the `count` axes from `axis` on replaced by `sizes`.
static Tensor regroup(const Tensor &x, int64_t axis, int64_t count, ArrayRef<Size> sizes) {
  Shape shape = x.shape();
  auto *first = shape.begin() + x.axis(axis);
  shape.insert(shape.erase(first, first + count), sizes.begin(), sizes.end());
  return reshape(x, shape);
}

/// With stride 1, it is a convolution by the flipped filter, with channels and filters swapped.
static Tensor convolveFlipped(const Tensor &x, Tensor filter, ArrayRef<int64_t> dilations,
                              int64_t groups) {
  Shape margin(x.rank(), 0);
  for (auto [axis, dilation] : llvm::enumerate(dilations)) {
    filter = reverse(filter, static_cast<int64_t>(axis));
    margin[axis + 1] = (filter.size(static_cast<int64_t>(axis)) - 1) * dilation;
  }
  Size channels = filter.size(-2), filters = floorDiv(filter.size(-1), groups);
  filter = moveAxis(moveAxis(regroup(filter, -1, 1, {groups, filters}), -3, -1), -2, -3);
  return conv(pad(x, margin, margin), regroup(filter, -2, 2, channels * groups),
              Ints(dilations.size(), 1), dilations, groups);
}

static Tensor decompose(const Tensor &x, const Tensor &filter, Ints strides,
                        ArrayRef<int64_t> dilations, int64_t groups) {
  int64_t axis = llvm::find_if(strides, [](int64_t s) { return s > 1; }) - strides.begin();
  if (axis == std::ssize(strides))
    return convolveFlipped(x, filter, dilations, groups);
  int64_t stride = std::exchange(strides[axis], 1), taps = filter.size(axis).value();
  Size spreadSize = (x.size(axis + 1) - 1) * stride + 1;
  Size size = spreadSize + (taps - 1) * dilations[axis];
  auto rest = [&](const Tensor &input, const Tensor &weights) {
    return decompose(input, weights, strides, dilations, groups);
  };

  if (taps == 1)
    return spread(rest(x, filter), axis + 1, 0, stride, size);
  if (dilations[axis] > 1 || (groups > 1 && filter.size(-2) == 1))
    return rest(spread(x, axis + 1, 0, stride, spreadSize), filter);
  if (stride == 2 && taps % 2 == 1) {
    auto phase = [&](int64_t p) {
      return spread(rest(x, sliceClamped(filter, axis, p, taps, 2)), axis + 1, p, 2, size);
    };
    Tensor even = phase(0);
    return even + phase(1);
  }

  // The phases become more channels of one convolution.
  int64_t phaseTaps = llvm::divideCeilSigned(taps, stride);
  Size channels = filter.size(-2);
  Tensor weights =
      regroup(spread(filter, axis, 0, 1, phaseTaps * stride), axis, 1, {phaseTaps, stride});
  Tensor y = rest(x, regroup(moveAxis(weights, axis + 1, -3), -3, 2, channels * stride));
  y = moveAxis(regroup(y, -1, 1, {groups, stride, channels}), -2, axis + 2);
  y = regroup(regroup(y, -2, 2, channels * groups), axis + 1, 2, y.size(axis + 1) * stride);
  return slice(y, axis + 1, 0, size);
}

Tensor decomposeConvTranspose(ConvTransposeOp op, Builder &builder) {
  return decompose(builder.wrap(op.getInput()), builder.wrap(op.getFilter()), Ints(op.getStrides()),
                   op.getDilations(), op.getGroups());
}

} // namespace doppio
