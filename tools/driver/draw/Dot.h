#ifndef DOPPIO_TOOLS_DRIVER_DRAW_DOT_H
#define DOPPIO_TOOLS_DRIVER_DRAW_DOT_H

#include "tools/driver/draw/Graph.h"
#include "llvm/ADT/StringMap.h"

namespace doppio::driver::draw {

struct Dot {
  std::string text;
  /// XML text, by the name of a node or a cluster. Graphviz would make a link of each tooltip.
  llvm::StringMap<std::string> tooltips;
};

/// The entries side by side, under a legend.
Dot writeDot(llvm::ArrayRef<Graph> entries);

} // namespace doppio::driver::draw

#endif
