#ifndef DOPPIO_PASSES_SIMPLIFY_DEADCODE_H
#define DOPPIO_PASSES_SIMPLIFY_DEADCODE_H

#include "ir/Ops.h"

namespace doppio {

/// Drops what no result, state or check needs, down to single results of branches and loops.
///
/// Upstream's passes cannot do this, since an operation is also needed while a type mentions a
/// symbol that it binds.
void eliminateDeadCode(mlir::func::FuncOp entry);

} // namespace doppio

#endif
