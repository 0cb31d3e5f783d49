#ifndef DOPPIO_PASSES_LAYOUT_TRANSPOSEDCONVOLUTION_H
#define DOPPIO_PASSES_LAYOUT_TRANSPOSEDCONVOLUTION_H

#include "passes/Rewriting.h"

namespace doppio {

/// A transposed convolution as plain ones.
Tensor decomposeConvTranspose(net::ConvTransposeOp op, Builder &builder);

} // namespace doppio

#endif
