#ifndef DOPPIO_IR_BUILDER_SIZETRACER_H
#define DOPPIO_IR_BUILDER_SIZETRACER_H

#include "ir/builder/Builder.h"

namespace doppio {

enum class Tracing : uint8_t {
  /// Looks a few operations back, and never through a weight: cheap enough for every operation.
  Nearby,
  /// Looks as far as it must.
  Thorough
};

/// The elements of a small tensor as size expressions, if its operations make it from sizes alone.
std::optional<Shape> traceSizes(const Builder &builder, mlir::Value value, Tracing tracing);

} // namespace doppio

#endif
