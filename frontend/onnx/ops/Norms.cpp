#include "frontend/onnx/ops/Norms.h"
#include "frontend/layers/Layers.h"
#include "frontend/layers/Norms.h"
#include "ir/Error.h"

namespace doppio::frontend::onnx {

Tensor lpNorm(const Tensor &input, double p, llvm::function_ref<Tensor(const Tensor &)> total) {
  if (!(p > 0))
    fail("the attribute 'p' must be positive, but is {0}", p);
  if (p == 1)
    return convert(total(abs(widenHalf(input))), input.element());
  Tensor x = isFloat(input.element()) ? widenHalf(input) : convert(input, Element::F64);
  return convert(normOfPowers(total(p == 2 ? x * x : pow(abs(x), p)), p), input.element());
}

Tensor lpNorm(const Tensor &x, double p, llvm::ArrayRef<int64_t> axes) {
  return lpNorm(x, p, [&](const Tensor &powers) { return sum(powers, axes); });
}

} // namespace doppio::frontend::onnx
