// The sizes that a resize makes, and its scales as exact fractions.

#ifndef DOPPIO_FRONTEND_ONNX_OPS_SCALING_H
#define DOPPIO_FRONTEND_ONNX_OPS_SCALING_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend::onnx {

/// What becomes of one axis. It is scaled by `up / down`, which need not be `to / from`.
struct Scaling {
  Size from, to, up, down;
  /// For tf_crop_and_resize: the part of the axis that is kept, as f64 fractions of its length.
  Tensor cropStart, cropEnd;

  bool changesNothing() const { return from == to && up == down && !cropStart; }
};

using Scalings = llvm::SmallVector<Scaling, 0>;

/// For every axis of `x`. Those not in `axes` stay as they are.
Scalings scaleAxesBy(const Tensor &x, const Ints &axes, const Tensor &list);
Scalings scaleAxesTo(const Tensor &x, const Ints &axes, llvm::ArrayRef<Size> targets);

/// Gives all of `axes` the least of their scales, or the greatest.
void keepAspectRatio(Scalings &all, const Ints &axes, bool least);

} // namespace doppio::frontend::onnx

#endif
