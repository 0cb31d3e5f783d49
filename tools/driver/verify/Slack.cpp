#include "tools/driver/verify/Slack.h"

#include "ir/evaluator/Bindings.h"
#include "tools/driver/verify/Comparison.h"

#include <cmath>

using namespace mlir;

namespace doppio::verification {

double leastGradientScale(ArrayRef<Probe> probes, ArrayRef<Array> values) {
  double scale = 0;
  for (auto [probe, array] : llvm::zip(probes, values))
    if (probe.isGradient)
      scale = std::max(scale, 1e-3 * scaleOf(array));
  return scale;
}

static Array nudged(const Array &array, double error, double leastScale) {
  Array moved(array.element(), array.shape());
  double scale = std::max(scaleOf(array), leastScale);
  for (int64_t i = 0; i < array.size(); ++i) {
    double x = array.getFloat(i);
    moved.setFloat(i, x + error * std::max(std::fabs(x), scale));
  }
  return moved;
}

/// Twice the effect of half the tolerance leaves a margin where that effect is a whole step.
static void widenSlack(Output &output, const Array &moved) {
  if (specOf(moved) != specOf(output.array))
    return;
  output.slack.resize(moved.size());
  for (auto [i, slack] : llvm::enumerate(output.slack)) {
    auto index = static_cast<int64_t>(i);
    double effect = std::fabs(moved.getFloat(index) - output.array.getFloat(index));
    if (std::isfinite(effect))
      slack = std::max(slack, 2 * effect);
  }
}

void measureSlack(Outcome &outcome, Reference &reference, const Trial &trial,
                  ArrayRef<Probe> probes, double tolerance) {
  if (outcome.failure || llvm::none_of(probes, std::mem_fn(&Probe::isGradient)))
    return;
  double leastScale = leastGradientScale(probes, outcome.probes);
  for (double error : {tolerance / 2, -tolerance / 2}) {
    Outcome moved = reference.call(
        trial.entry, trial.inputs, probes, [&](size_t probe, Location, Array &array) {
          if (const Array &known = outcome.probes[probe]; specOf(known) == specOf(array))
            array = probes[probe].isGradient ? nudged(known, error, leastScale) : known;
        });
    for (auto [output, other] : llvm::zip(outcome.outputs, moved.outputs))
      widenSlack(output, other.array);
  }
}

} // namespace doppio::verification
