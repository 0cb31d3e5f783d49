#include "frontend/onnx/ops/Interpolation.h"

namespace doppio::frontend::onnx {

Tensor linearWeight(const Tensor &distance) { return relu(1 - abs(distance)); }

Tensor cubicWeight(const Tensor &distance, double a) {
  Tensor d = abs(distance);
  Tensor near = ((a + 2) * d - (a + 3)) * d * d + 1, far = a * (((d - 5) * d + 8) * d - 4);
  return select(d <= 1, near, select(d < 2, far, 0));
}

} // namespace doppio::frontend::onnx
