#ifndef DOPPIO_TOOLS_DRIVER_DRAW_CAPTIONS_H
#define DOPPIO_TOOLS_DRIVER_DRAW_CAPTIONS_H

#include "mlir/IR/Operation.h"

#include <string>

namespace doppio::driver::draw {

/// The operation's name, and the settings by which a reader knows it: `pool max 3×3 stride 2`.
std::string captionOf(mlir::Operation *op);

/// The types of its operands and results, and its attributes, on one line.
std::string detailOf(mlir::Operation *op);

/// A few characters for an operation without operands, as in `0.5` or `iota`, if they tell it all.
std::optional<std::string> literalOf(mlir::Operation *op);

/// Where the stage `buffers` has put the results, a line for each.
std::vector<std::string> placesOf(mlir::Operation *op);

} // namespace doppio::driver::draw

#endif
