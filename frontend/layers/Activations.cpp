#include "frontend/layers/Layers.h"

#include <numbers>

namespace doppio::frontend {

Tensor widenHalf(const Tensor &x) {
  bool isHalf = x.element() == Element::F16 || x.element() == Element::BF16;
  return isHalf ? convert(x, Element::F32) : x;
}

// max(x, 0) + log(1 + e^-|x|). One condition chooses for both terms, so the slope at 0 is 1/2.
Tensor softplus(const Tensor &x) {
  Tensor positive = x > 0;
  return select(positive, x, 0) + log1p(exp(select(positive, -x, x)));
}

Tensor gelu(const Tensor &input, bool tanhApproximation) {
  using namespace std::numbers;
  Tensor x = widenHalf(input);
  Tensor gate = tanhApproximation ? tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x))
                                  : erf(x * (1 / sqrt2));
  return convert(0.5 * x * (1 + gate), input.element());
}

Tensor sign(const Tensor &input) {
  Tensor x = stopGradient(input);
  if (isUnsigned(x.element()))
    return minimum(x, 1);
  return select(x > 0, 1, select(x < 0, -1, x));
}

} // namespace doppio::frontend
