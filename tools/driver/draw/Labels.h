// The text of boxes and clusters, as HTML-like labels for Graphviz and as tooltips.

#ifndef DOPPIO_TOOLS_DRIVER_DRAW_LABELS_H
#define DOPPIO_TOOLS_DRIVER_DRAW_LABELS_H

#include "tools/driver/draw/Graph.h"

namespace doppio::driver::draw {

struct Colours {
  llvm::StringLiteral fill, line;
};

/// Blue, orange and green, which differ in lightness too.
Colours coloursOf(Phase phase);

std::string labelOf(const Box &box);
std::string labelOf(const Cluster &cluster);
/// The types of the edges between two boxes.
std::string labelOf(llvm::ArrayRef<const Edge *> edges);
/// It explains only what the entries have.
std::string legendOf(llvm::ArrayRef<Graph> entries);

std::string tooltipOf(const Box &box);
std::string tooltipOf(const Cluster &cluster);

} // namespace doppio::driver::draw

#endif
