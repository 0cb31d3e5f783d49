// The builder's operations for differentiation and training. ir/ops/Training.td has their meaning.

#ifndef DOPPIO_IR_BUILDER_TRAINING_H
#define DOPPIO_IR_BUILDER_TRAINING_H

#include "ir/builder/Tensor.h"

namespace doppio {

/// `x`, as a value of its own that `gradient` can be taken with respect to.
Tensor variable(const Tensor &x);
/// The gradient of the sum of `ys * seeds` for each of `xs`, which come from `variable`.
Tensors gradient(llvm::ArrayRef<Tensor> ys, llvm::ArrayRef<Tensor> seeds,
                 llvm::ArrayRef<Tensor> xs);
/// `values`, whose gradients `backward` turns into those of `sources`. All are floats.
Tensors withGradient(llvm::ArrayRef<Tensor> values, llvm::ArrayRef<Tensor> sources,
                     llvm::function_ref<Tensors(llvm::ArrayRef<Tensor>)> backward);
/// `value`. It is an error if a gradient would flow through it to `source`.
Tensor withoutDerivative(const Tensor &value, const Tensor &source);

/// A bool of rank 0. A node in training mode is `select(isTraining(b), training, inference)`.
Tensor isTraining(Builder &builder);
/// f32 in [0, 1), new on each call and in each turn of a loop.
Tensor uniform(Builder &builder, llvm::ArrayRef<Size> shape);

// These do nothing unless `x` is a weight, perhaps through `variable`, reshapes or conversions.

/// It is a statistic or a setting, which is not trained by default.
void markUntrained(const Tensor &x);
/// It is a statistic that becomes `next` with each step, if the library trains.
void markRunning(const Tensor &x, const Tensor &next);
/// A node in the module `scope`, as in "layer1.0.conv1", uses it. Globs match scopes and names.
void addScope(const Tensor &x, llvm::StringRef scope);

} // namespace doppio

#endif
