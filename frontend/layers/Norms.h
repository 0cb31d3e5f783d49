#ifndef DOPPIO_FRONTEND_LAYERS_NORMS_H
#define DOPPIO_FRONTEND_LAYERS_NORMS_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend {

/// The p-th root of a sum of p-th powers. At 0 its derivative is 0, and not infinite.
inline Tensor normOfPowers(const Tensor &total, double p) {
  Tensor isZero = equal(total, 0), safe = select(isZero, 1, total);
  return select(isZero, 0, p == 2 ? sqrt(safe) : pow(safe, 1 / p));
}

/// For local response normalization: the sum of the squares of `size` neighbours along `axis`.
inline Tensor localSquares(const Tensor &x, int64_t axis, int64_t size) {
  Shape before(x.rank(), 0), after = before;
  Ints ones(x.rank(), 1), window = ones;
  before[axis] = (size - 1) / 2;
  after[axis] = size / 2;
  window[axis] = size;
  return pool(Combine::Sum, pad(x * x, before, after), window, ones, ones);
}

} // namespace doppio::frontend

#endif
