#ifndef DOPPIO_PASSES_BUFFERS_DESTINATIONS_H
#define DOPPIO_PASSES_BUFFERS_DESTINATIONS_H

#include "ir/Ops.h"

namespace doppio {

/// Finds the values that can be made where a return, a write or a yield would copy them to, marks
/// those uses as in place, and returns the values.
llvm::DenseSet<mlir::Value> assignDestinations(mlir::func::FuncOp entry);

} // namespace doppio

#endif
