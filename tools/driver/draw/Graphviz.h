#ifndef DOPPIO_TOOLS_DRIVER_DRAW_GRAPHVIZ_H
#define DOPPIO_TOOLS_DRIVER_DRAW_GRAPHVIZ_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace doppio::driver::draw {

/// The SVG that `dot` makes of `text`. Throws ModelError if it is missing, fails or takes too long.
std::string runGraphviz(llvm::StringRef text);

} // namespace doppio::driver::draw

#endif
