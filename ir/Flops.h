#ifndef DOPPIO_IR_FLOPS_H
#define DOPPIO_IR_FLOPS_H

#include "ir/Size.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace doppio {

/// Two for each multiply-add of a matmul or a convolution, in any of their forms, and 0 for every
/// other operation. The spare columns of panels do not count. Throws on overflow.
Size flopsOf(mlir::Operation *primitive);

} // namespace doppio

#endif
