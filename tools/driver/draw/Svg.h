#ifndef DOPPIO_TOOLS_DRIVER_DRAW_SVG_H
#define DOPPIO_TOOLS_DRIVER_DRAW_SVG_H

#include "mlir/IR/BuiltinOps.h"

namespace doppio::driver {

/// A picture of the entries, laid out by Graphviz's `dot` from the PATH. Throws ModelError if that
/// fails, or if the module is past the stage `buffers`.
std::string drawSvg(mlir::ModuleOp module);

} // namespace doppio::driver

#endif
