#ifndef DOPPIO_FRONTEND_ONNX_OPS_INTERPOLATION_H
#define DOPPIO_FRONTEND_ONNX_OPS_INTERPOLATION_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend::onnx {

/// The weight of a sample at a signed distance from the point that is interpolated.
Tensor linearWeight(const Tensor &distance);
/// Keys' cubic kernel, whose slope at distance 1 is `a`.
Tensor cubicWeight(const Tensor &distance, double a);

} // namespace doppio::frontend::onnx

#endif
