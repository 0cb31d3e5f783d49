#ifndef DOPPIO_TOOLS_DRIVER_LISTING_H
#define DOPPIO_TOOLS_DRIVER_LISTING_H

#include "mlir/IR/BuiltinOps.h"

namespace doppio::driver {

/// Tensors with more elements are not printed, unless the weights are kept.
inline constexpr int64_t kMostPrintedElements = 16;

/// Once for each context that `listing` prints from, after the net dialect is loaded.
void prepareListings(mlir::MLIRContext &context);

/// The IR for people, with a comment that names the source nodes wherever they change. It always
/// parses. With `keepWeights` it holds all data and all locations, and so compiles too.
std::string listing(mlir::ModuleOp module, bool keepWeights);

} // namespace doppio::driver

#endif
