#include "frontend/layers/Layers.h"
#include "frontend/layers/Windows.h"
#include "ir/Error.h"

namespace doppio::frontend {

/// `[A, B, K...]` as `[K..., B, A]`, which is the primitives' filter in both directions.
static Tensor toFilter(const Tensor &weights, const Tensor &x, const Window &window,
                       int64_t groups) {
  if (weights.rank() != x.rank())
    fail("the input has rank {0}, but the weights have rank {1}", x.rank(), weights.rank());
  checkWindow(window, x);
  Ints sizes = toInts(weights.shape());
  if (llvm::ArrayRef<int64_t> kernel = llvm::ArrayRef(sizes).drop_front(2);
      !kernel.equals(window.size))
    fail("the kernel size is given as {0}, but that of the weights is {1}",
         toString(toShape(window.size)), toString(toShape(kernel)));
  if (groups < 1 || sizes[0] % groups != 0)
    fail("the weights' first size, {0}, does not divide into {1} groups", sizes[0], groups);
  Ints order = axisRange(2, weights.rank());
  order.append({1, 0});
  return transpose(weights, order);
}

static Tensor toChannelsLast(const Tensor &x, const Size &channels) {
  std::string message =
      llvm::formatv("the input has {0} channels, but the weights expect {1}", x.size(1), channels);
  return moveAxis(expectSize(x, 1, channels, message), 1, -1);
}

/// Pads the spatial axes of `[N, S..., C]` by `factor` times the window's padding.
static Tensor padSpatial(const Tensor &x, const Window &window, int64_t factor) {
  Shape before(x.rank(), 0), after(x.rank(), 0);
  for (size_t i = 0; i < window.before.size(); ++i) {
    before[i + 1] = window.before[i] * factor;
    after[i + 1] = window.after[i] * factor;
  }
  return pad(x, before, after);
}

static Tensor addBiasAndRestoreLayout(const Tensor &y, const Tensor &bias) {
  return moveAxis(bias ? y + alongAxis(bias, y, -1, "the bias") : y, -1, 1);
}

Tensor convolve(const Tensor &x, const Tensor &weights, const Tensor &bias, const Window &window,
                int64_t groups) {
  Tensor filter = toFilter(weights, x, window, groups);
  Tensor padded = padSpatial(toChannelsLast(x, weights.size(1) * groups), window, 1);
  return addBiasAndRestoreLayout(conv(padded, filter, window.strides, window.dilations, groups),
                                 bias);
}

Tensor convolveTransposed(const Tensor &x, const Tensor &weights, const Tensor &bias,
                          const Window &window, int64_t groups) {
  Tensor filter = toFilter(weights, x, window, groups);
  Tensor whole = convTranspose(toChannelsLast(x, weights.size(0)), filter, window.strides,
                               window.dilations, groups);
  return addBiasAndRestoreLayout(padSpatial(whole, window, -1), bias);
}

} // namespace doppio::frontend
