// Compositions that both formats have an operator for.

#ifndef DOPPIO_FRONTEND_LAYERS_LAYERS_H
#define DOPPIO_FRONTEND_LAYERS_LAYERS_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend {

/// `values`, one for each position along `axis` of `like`, shaped to broadcast against it. `what`
/// names them in the error for a wrong number, as in "the bias".
Tensor alongAxis(const Tensor &values, const Tensor &like, int64_t axis, llvm::StringRef what);

/// `x` as f32 if it is f16 or bf16, for a formula whose steps would each lose too much.
Tensor widenHalf(const Tensor &x);

/// Batch normalization with given statistics, as `x * a + b` with `a` and `b` made from the rest.
Tensor batchNorm(const Tensor &x, const Tensor &scale, const Tensor &bias, const Tensor &mean,
                 const Tensor &variance, double epsilon, int64_t channelAxis);

/// log(1 + e^x), without overflow.
Tensor softplus(const Tensor &x);
Tensor gelu(const Tensor &x, bool tanhApproximation);
/// -1, 0 or 1; NaN for NaN.
Tensor sign(const Tensor &x);

/// The i64 position of the first (or `last`) maximum or minimum along `axis`, which keeps size 1.
/// A NaN counts as the extreme.
Tensor argReduce(Combine combine, const Tensor &x, int64_t axis, bool last = false);

enum class Border : uint8_t { Reflect, Edge, Wrap };
/// Like `pad`, but with elements of `x`.
Tensor padFromInside(const Tensor &x, llvm::ArrayRef<Size> before, llvm::ArrayRef<Size> after,
                     Border border);

/// Repeats each element `factors[axis]` times along each axis.
Tensor repeatElements(const Tensor &x, llvm::ArrayRef<int64_t> factors);
/// Repeats the whole of `x`, `counts[axis]` times along each axis.
Tensor tile(const Tensor &x, llvm::ArrayRef<Size> counts);

/// `x[number]`, without the first axis.
Tensor rowOf(const Tensor &x, const Size &number);
/// How often each of 0, ..., `count` - 1 is among `ids`. Other ids are dropped.
Tensor countIds(const Tensor &ids, const Size &count, Element element = Element::I64);

/// `result[i, j, k] = x[i, indices[i, j, k], k]` for `axis` 1. The caller checks the indices.
Tensor gatherElements(const Tensor &x, const Tensor &indices, int64_t axis);
Tensor scatterElements(Combine combine, const Tensor &x, const Tensor &indices,
                       const Tensor &updates, int64_t axis);

} // namespace doppio::frontend

#endif
