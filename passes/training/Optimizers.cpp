#include "passes/training/Optimizers.h"

#include "ir/Error.h"
#include "llvm/ADT/StringExtras.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace doppio {

/// A setting that the user has not given is NaN.
static double setting(StringRef flag, double given, bool applies, double usual, double below,
                      StringRef optimizer) {
  if (std::isnan(given))
    return applies ? usual : 0;
  if (!applies)
    fail("the optimizer {0} has no setting {1}", optimizer, flag);
  if (given < 0 || given >= below)
    fail("{0} must be at least 0 and {1}", flag, below == 1 ? "below 1" : "finite");
  return given;
}

Optimizer::Optimizer(const UpdateOptions &options) {
  StringRef name = options.optimizer;
  if (!llvm::is_contained(kOptimizerNames, name))
    fail("there is no optimizer '{0}'; there are {1}", name, llvm::join(kOptimizerNames, ", "));
  kind = static_cast<Kind>(llvm::find(kOptimizerNames, name) - kOptimizerNames.begin());
  bool isAdam = kind == Adam || kind == AdamW;
  rate = setting("--lr", options.rate, true, kind >= Adagrad ? 1e-2 : 1e-3, FLT_MAX, name);
  momentum = setting("--momentum", options.momentum, kind <= Nesterov || kind == RmsProp,
                     kind == Momentum || kind == Nesterov ? 0.9 : 0, 1, name);
  beta1 = setting("--beta1", options.beta1, isAdam, 0.9, 1, name);
  beta2 =
      setting("--beta2", options.beta2, isAdam || kind == RmsProp, isAdam ? 0.999 : 0.99, 1, name);
  epsilon = setting("--epsilon", options.epsilon, kind >= Adam, kind == Adagrad ? 1e-10 : 1e-8,
                    INFINITY, name);
  decay = setting("--weight-decay", options.weightDecay, true, kind == AdamW ? 1e-2 : 0, INFINITY,
                  name);
}

bool Optimizer::leavesIdleRows() const {
  return decay == 0 && (kind == Adagrad || (kind <= Nesterov && momentum == 0));
}

void Optimizer::begin(const Tensor &currentRate, const Tensor &step) {
  stepSize = currentRate;
  if (kind != Adam && kind != AdamW)
    return;
  stepSize = currentRate / (1 - pow(beta1, step));
  rootScale = 1 / sqrt(1 - pow(beta2, step));
  shrink = 1 - currentRate * decay;
}

Tensor Optimizer::apply(Step step) const {
  Tensor w = step.weight, g = step.gradient;
  // All weights will share the conversion, so it is not put down to this one.
  auto shared = [&](const Tensor &x) {
    Builder builder(w.builder().opBuilder(), x.value().getLoc());
    return w.builder().wrap(convert(builder.wrap(x.value()), w.element()).value());
  };
  if (decay != 0 && kind == AdamW)
    w = w * shared(shrink);
  else if (decay != 0)
    g = g + decay * w;
  auto squares = [&](StringRef slot) {
    return step.advance(slot, [&](const Tensor &v) { return beta2 * v + (1 - beta2) * g * g; });
  };

  Tensor direction = g;
  if (kind == Adam || kind == AdamW) {
    Tensor m = step.advance("exp_avg", [&](const Tensor &m) { return m + (1 - beta1) * (g - m); });
    direction = m / (sqrt(squares("exp_avg_sq")) * shared(rootScale) + epsilon);
  } else if (kind == Adagrad) {
    direction =
        g / (sqrt(step.advance("sum", [&](const Tensor &v) { return v + g * g; })) + epsilon);
  } else if (kind == RmsProp) {
    direction = g / (sqrt(squares("square_avg")) + epsilon);
  }
  if (momentum != 0) {
    Tensor velocity =
        step.advance("momentum_buffer", [&](const Tensor &v) { return momentum * v + direction; });
    direction = kind == Nesterov ? direction + momentum * velocity : velocity;
  }
  return w - shared(stepSize) * direction;
}

} // namespace doppio
