#ifndef DOPPIO_PASSES_LAYOUT_TAPS_H
#define DOPPIO_PASSES_LAYOUT_TAPS_H

#include "ir/builder/Tensor.h"

namespace doppio {

/// What each tap of a convolution reads, as `[N, O1, K1, O2, K2, ..., C]`: each spatial axis
/// becomes the position in the result, and the tap. `op` is the convolution, or its filter's
/// gradient.
template <typename Op>
Tensor unfoldTaps(Op op, Builder &builder, llvm::ArrayRef<Size> filter,
                  llvm::ArrayRef<Size> output) {
  Tensor x = builder.wrap(op.getInput());
  Ints window(x.rank(), 1), strides = window, dilations = window;
  Shape split{output.front()};
  for (auto [axis, stride, dilation] : llvm::enumerate(op.getStrides(), op.getDilations())) {
    window[axis + 1] = filter[axis].value();
    strides[axis + 1] = stride;
    dilations[axis + 1] = dilation;
    split.append({output[axis + 1], filter[axis]});
  }
  split.push_back(x.size(-1));
  return reshape(unfold(x, window, strides, dilations), split);
}

} // namespace doppio

#endif
