#ifndef DOPPIO_FRONTEND_CAFFE2_STATISTICS_H
#define DOPPIO_FRONTEND_CAFFE2_STATISTICS_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend::caffe2 {

/// The mean, which Caffe2 takes to be 0 over no elements.
inline Tensor meanOrZero(const Tensor &x, llvm::ArrayRef<int64_t> axes) {
  Size count = 1;
  for (int64_t axis : axes)
    count *= x.size(axis);
  return sum(x, axes) / max(count, 1);
}

/// The biased variance.
inline Tensor variance(const Tensor &x, llvm::ArrayRef<int64_t> axes) {
  Tensor centred = x - meanOrZero(x, axes);
  return meanOrZero(centred * centred, axes);
}

} // namespace doppio::frontend::caffe2

#endif
