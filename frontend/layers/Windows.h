// Convolution and pooling as both formats define them: on `[N, C, S...]`, with padding.

#ifndef DOPPIO_FRONTEND_LAYERS_WINDOWS_H
#define DOPPIO_FRONTEND_LAYERS_WINDOWS_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend {

/// Each list has an entry for each spatial axis. The functions below check that.
struct Window {
  Ints size, strides, dilations;
  Shape before, after;
  /// Pooling only: the number of windows is rounded up, less a last one that would start past the
  /// input and the padding before it.
  bool roundUp = false;
};

/// Throws unless `x` has spatial axes, and `window` has valid entries for each.
void checkWindow(const Window &window, const Tensor &x);
/// How many elements a window spans along a spatial axis, its gaps included.
Size extentOf(const Window &window, int64_t spatialAxis);

/// Sets the padding that gives `ceil(size / stride)` windows. `oddAtEnd` says which side gets the
/// larger half.
void padToSame(Window &window, const Tensor &x, bool oddAtEnd);

/// `weights` is `[F, C / groups, K...]`. `bias` is `[F]`, or absent.
Tensor convolve(const Tensor &x, const Tensor &weights, const Tensor &bias, const Window &window,
                int64_t groups);
/// `weights` is `[C, F / groups, K...]`. The padding is cut from the result; where it is negative,
/// the result is extended.
Tensor convolveTransposed(const Tensor &x, const Tensor &weights, const Tensor &bias,
                          const Window &window, int64_t groups);

/// The padding takes no part in the result.
Tensor poolWindows(Combine combine, const Tensor &x, const Window &window);
/// What `roundUp` adds beyond the padding is never counted.
Tensor averageWindows(const Tensor &x, const Window &window, bool countPadding);
/// The elements of each window, as `[N, C, O..., K...]`, with `fill` for the padding.
Tensor unfoldWindows(const Tensor &x, const Window &window, const Operand &fill);

} // namespace doppio::frontend

#endif
