#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_COMPARISON_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_COMPARISON_H

#include "ir/Ops.h"
#include "tools/driver/verify/Call.h"

namespace doppio::verification {

/// How far a library's array is from the evaluator's.
///
/// An element's error is its difference over its magnitude, or over the array's scale if that is
/// larger, since a sum near zero keeps the rounding errors of its terms. A state has the magnitudes
/// of its change, or a wrong step would vanish beside the weights. Sizes, integers, NaNs and
/// infinities must be the same, or the error is infinite.
struct Comparison {
  /// `output` is the evaluator's. `leastScale` stands for the scale where that is smaller.
  Comparison(const Output &output, const Array &actual, double tolerance, double leastScale = 0);

  bool differs() const { return !details.empty(); }

  /// The largest.
  double error = 0;
  /// Where it is, with both numbers. Empty if no error is beyond the tolerance.
  std::string details;
};

/// The root mean square of the finite elements, without those that a mask has made hugely negative.
double scaleOf(const Array &array);

/// What suits the least precise floats that the entry computes with.
double defaultTolerance(mlir::func::FuncOp entry);

} // namespace doppio::verification

#endif
