#include "tools/driver/verify/Effort.h"

#include "ir/Error.h"
#include "ir/Limits.h"
#include "ir/evaluator/Steps.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::verification {

/// About an hour. A model of 7 billion weights takes a quarter of it, for 38 tokens.
static constexpr double kMaxSteps = 1e12;
/// What running any operation costs, before it touches an element.
static constexpr double kStepsPerOperation = 500;

static double stepsIn(Region &region, const Bindings &bindings) {
  double steps = 0;
  for (Operation &op : region.getOps()) {
    double inner = 0;
    for (Region &body : op.getRegions())
      inner = std::max(inner, stepsIn(body, bindings));
    if (auto loop = dyn_cast<LoopOp>(op))
      inner *= valueOrOne(loop.getTurnsRun(), bindings);
    steps += kStepsPerOperation + stepsOf(&op, bindings) + inner;
  }
  return steps;
}

void requireFeasible(func::FuncOp entry, const Bindings &bindings) {
  if (double steps = stepsIn(entry.getBody(), bindings); steps > kMaxSteps)
    fail("the model is too much work to verify: the evaluator would take {0:e1} steps, and the "
         "limit is {1:e0}; give smaller sizes with --input, or verify a part with --output",
         steps, kMaxSteps);
  auto bytesIn = [&](ValueRange values) {
    double bytes = 0;
    for (Value value : values)
      bytes += elementsIn(value, bindings) * static_cast<double>(bytesOf(elementOf(value)));
    return bytes;
  };
  double largest = 0;
  entry.walk([&](Operation *op) { largest = std::max(largest, bytesIn(op->getResults())); });
  requireRoom(bytesIn(entry.getArguments()) + largest, "the tensors of the evaluator");
}

} // namespace doppio::verification
