#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_INPUTSIZES_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_INPUTSIZES_H

#include "ir/evaluator/Bindings.h"

namespace doppio::verification {

/// Binds those symbols of the entry's inputs that are still free, to small sizes that meet its
/// requirements. Throws if it finds none.
void chooseSizes(mlir::func::FuncOp entry, Bindings &bindings);

} // namespace doppio::verification

#endif
