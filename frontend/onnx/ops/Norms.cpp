#include "frontend/onnx/ops/Norms.h"
#include "frontend/layers/Layers.h"
#include "ir/Error.h"

namespace doppio::frontend::onnx {

Tensor lpNorm(const Tensor &input, double p, llvm::function_ref<Tensor(const Tensor &)> total) {
  if (!(p > 0))
    fail("the attribute 'p' must be positive, but is {0}", p);
  if (p == 1)
    return convert(total(abs(widenHalf(input))), input.element());
  Tensor x = isFloat(input.element()) ? widenHalf(input) : convert(input, Element::F64);
  Tensor powers = total(p == 2 ? x * x : pow(abs(x), p));
  Tensor isZero = equal(powers, 0), safe = select(isZero, 1, powers);
  return convert(select(isZero, 0, p == 2 ? sqrt(safe) : pow(safe, 1 / p)), input.element());
}

Tensor lpNorm(const Tensor &x, double p, llvm::ArrayRef<int64_t> axes) {
  return lpNorm(x, p, [&](const Tensor &powers) { return sum(powers, axes); });
}

} // namespace doppio::frontend::onnx
