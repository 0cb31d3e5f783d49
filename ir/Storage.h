#ifndef DOPPIO_IR_STORAGE_H
#define DOPPIO_IR_STORAGE_H

#include "ir/Ops.h"

namespace doppio {

/// The value that owns the memory of `value`. Outside kernels, a reshape is a view.
inline mlir::Value storageOf(mlir::Value value) {
  while (auto view = value.getDefiningOp<net::ReshapeOp>())
    value = view.getInput();
  return value;
}

} // namespace doppio

#endif
