// Checks of sizes whose errors name the subject, `what`, as in "the bias".

#ifndef DOPPIO_FRONTEND_LAYERS_SIZES_H
#define DOPPIO_FRONTEND_LAYERS_SIZES_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend {

/// `x` in `shape`, for a parameter of which only the number of elements is checked.
inline Tensor withElements(const Tensor &x, llvm::ArrayRef<Size> shape, const llvm::Twine &what) {
  Size count = product(shape);
  x.builder().require(Predicate::Eq, x.numElements(), count,
                      what + " must have " + count.str() + (count == 1 ? " element" : " elements"));
  return reshape(x, shape);
}

/// `size / parts`, which must leave no remainder.
inline Size divideEvenly(Builder &builder, const Size &size, const Size &parts,
                         const llvm::Twine &what) {
  builder.require(Predicate::Eq, mod(size, parts), 0,
                  what + ", " + size.str() + ", is not a multiple of " + parts.str());
  return floorDiv(size, parts);
}

} // namespace doppio::frontend

#endif
