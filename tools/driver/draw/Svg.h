#ifndef DOPPIO_TOOLS_DRIVER_DRAW_SVG_H
#define DOPPIO_TOOLS_DRIVER_DRAW_SVG_H

#include "mlir/IR/BuiltinOps.h"

namespace doppio::driver {

inline std::string drawSvg(mlir::ModuleOp) { return ""; }

} // namespace doppio::driver

#endif
