#ifndef DOPPIO_FRONTEND_LAYERS_RECTIFIERS_H
#define DOPPIO_FRONTEND_LAYERS_RECTIFIERS_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend {

inline Tensor leakyUnit(const Tensor &x, const Operand &slope) {
  return select(x > 0, x, x * slope);
}

/// x above 0, and `alpha (e^(x / width) - 1)` below.
inline Tensor exponentialUnit(const Tensor &x, double alpha, double width = 1) {
  // The exponential never sees a positive x, whose overflow would turn the gradient into NaN.
  Tensor positive = x > 0, below = select(positive, 0, x);
  return select(positive, x, alpha * expm1(width == 1 ? below : below / width));
}

} // namespace doppio::frontend

#endif
