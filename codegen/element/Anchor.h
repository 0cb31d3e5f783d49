#ifndef DOPPIO_CODEGEN_ELEMENT_ANCHOR_H
#define DOPPIO_CODEGEN_ELEMENT_ANCHOR_H

#include "ir/Ops.h"

namespace doppio::codegen {

/// The operation that may decide a kernel's loops: its product or its map of tiles, or else what
/// makes its only result. Where there is none, its yield.
inline mlir::Operation *anchorOf(net::KernelOp kernel) {
  for (mlir::Operation &op : *kernel.getBody())
    if (net::isPackedProduct(&op) || llvm::isa<net::MatMulOp, net::FromTilesOp>(op))
      return &op;
  mlir::Operation *yield = kernel.getBody()->getTerminator();
  mlir::Operation *root = yield->getOperand(0).getDefiningOp();
  return root && yield->getNumOperands() == 1 ? root : yield;
}

} // namespace doppio::codegen

#endif
