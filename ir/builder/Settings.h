// What follows from `tryEvaluate` and its like, in Tensor.h, looking through weights.

#ifndef DOPPIO_IR_BUILDER_SETTINGS_H
#define DOPPIO_IR_BUILDER_SETTINGS_H

#include "ir/builder/Tensor.h"

namespace doppio {

/// On a weight whose value has decided a size, a branch or a setting. It can no longer change.
inline constexpr llvm::StringLiteral kFixedAttribute = "net.fixed";

/// As `tryEvaluateSizes`, but not through a weight that is trained by default. It is for a mere
/// shortcut, which must not keep a weight from being trained.
std::optional<Shape> tryEvaluateUntrained(const Tensor &x);

} // namespace doppio

#endif
