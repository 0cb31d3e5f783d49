#ifndef DOPPIO_PASSES_STANDARDIZED_H
#define DOPPIO_PASSES_STANDARDIZED_H

#include "passes/Rewriting.h"

namespace doppio {

/// A `net.normalize`, spelled out in the type that it is computed in. Its decomposition and its
/// derivative both use this, so that where both apply the statistics are computed once.
struct Standardized {
  Standardized(net::NormalizeOp op, Builder &builder) {
    Tensor x = widened(builder.wrap(op.getInput()));
    Tensor centred = op.getRms() ? x : x - mean(x, op.getAxes());
    scale = 1 / sqrt(mean(centred * centred, op.getAxes()) + op.getEpsilon().convertToDouble());
    y = centred * scale;
  }

  /// `scale` is the reciprocal of the deviation.
  Tensor y, scale;
};

} // namespace doppio

#endif
