#ifndef DOPPIO_PASSES_TRAINING_OPTIMIZERS_H
#define DOPPIO_PASSES_TRAINING_OPTIMIZERS_H

#include "passes/Passes.h"
#include "passes/Rewriting.h"

namespace doppio {

/// One weight's part in a step. All tensors have the type in which the step computes.
struct Step {
  Tensor weight, gradient;
  /// Reads what the optimizer keeps for this weight under that name, which starts as zeros, and
  /// sets it to what `update` makes of it. Returns the new value.
  std::function<Tensor(llvm::StringRef, llvm::function_ref<Tensor(const Tensor &)> update)> advance;
};

/// The rules of PyTorch's optimizers of the same names, with their defaults.
class Optimizer {
public:
  /// Throws on an unknown name, or a setting that is out of range or that the optimizer lacks.
  explicit Optimizer(const UpdateOptions &options);

  double initialRate() const { return rate; }
  /// Whether a row with a gradient of zero stays as it is, with all that is kept for it.
  bool leavesIdleRows() const;

  /// Computes what all weights share, from the f64 scalars `rate` and `step`, which counts from 1.
  void begin(const Tensor &rate, const Tensor &step);
  /// Returns the new weight.
  Tensor apply(Step step) const;

private:
  /// In the order of kOptimizerNames.
  enum Kind : uint8_t { Sgd, Momentum, Nesterov, Adam, AdamW, Adagrad, RmsProp };

  Kind kind;
  double rate, momentum, beta1, beta2, epsilon, decay;
  Tensor stepSize, shrink, rootScale;
};

} // namespace doppio

#endif
