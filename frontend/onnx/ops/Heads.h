// The steps that all attention operators share. Heads are `[batch, heads, length, width]`.

#ifndef DOPPIO_FRONTEND_ONNX_OPS_HEADS_H
#define DOPPIO_FRONTEND_ONNX_OPS_HEADS_H

#include "frontend/onnx/Node.h"

namespace doppio::frontend::onnx {

/// From `[batch, length, heads * width]`.
Tensor splitHeads(const Tensor &x, const Size &heads);
Tensor mergeHeads(const Tensor &heads);
/// Repeats each head for its neighbours, so that there are `count`.
Tensor repeatHeads(const Tensor &x, const Size &count);

/// `q k^T scale`, in f32 or wider. The scale is the node's attribute, or else `1 / sqrt(width)`.
/// ONNX Runtime's own operators take a scale of 0 for none.
Tensor attentionScores(Node &node, const Tensor &q, const Tensor &k, bool zeroIsNone = true);
/// `weights v`, in the type of `v`.
Tensor weighValues(const Tensor &weights, const Tensor &v);

/// Turns pairs of each head's first elements. The angles' cosines and sines are
/// `[batch or 1, length, pairs]`. A pair is two neighbours if `interleaved`, and else `pairs`
/// apart.
Tensor rotatePairs(const Tensor &x, const Tensor &cosines, const Tensor &sines, bool interleaved);

} // namespace doppio::frontend::onnx

#endif
