// A gradient near zero is mostly rounding errors, and an optimizer such as Adam scales those up to
// whole steps. So what is computed from gradients is judged by what their errors can make of it.

#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_SLACK_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_SLACK_H

#include "tools/driver/verify/Trial.h"

namespace doppio::verification {

/// The least scale of the errors of the gradients among `values`. One that is truly zero, such as
/// that of a bias before a norm, holds only the others' rounding errors.
double leastGradientScale(llvm::ArrayRef<Probe> probes, llvm::ArrayRef<Array> values);

/// Sets the slack of each output of `outcome`, which the evaluator has given with `probes`. If any
/// of those are gradients, it runs twice more, with all of them nudged up and then down.
void measureSlack(Outcome &outcome, Reference &reference, const Trial &trial,
                  llvm::ArrayRef<Probe> probes, double tolerance);

} // namespace doppio::verification

#endif
