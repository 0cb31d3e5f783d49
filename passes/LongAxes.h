#ifndef DOPPIO_PASSES_LONGAXES_H
#define DOPPIO_PASSES_LONGAXES_H

#include "ir/Types.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace doppio {

/// Those of `axes` whose size in `shape` is not 1.
inline Ints longAxesOf(llvm::ArrayRef<Size> shape, llvm::ArrayRef<int64_t> axes) {
  return llvm::filter_to_vector<4>(axes, [&](int64_t axis) { return shape[axis] != 1; });
}

inline Ints longAxesOf(llvm::ArrayRef<Size> shape) {
  return longAxesOf(shape, axisRange(0, std::ssize(shape)));
}

} // namespace doppio

#endif
