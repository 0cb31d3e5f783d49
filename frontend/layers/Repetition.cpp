// Layers that enlarge a tensor with copies of its own elements.

#include "frontend/layers/Layers.h"
#include "ir/Error.h"

namespace doppio::frontend {

static void checkOnePerAxis(const Tensor &x, size_t count, llvm::StringRef what) {
  if (static_cast<int64_t>(count) != x.rank())
    fail("the input has rank {0}, but there are {1} {2}", x.rank(), count, what);
}

/// Maps any position into [0, size).
static Tensor foldInside(const Tensor &position, const Size &size, Border border) {
  if (border == Border::Edge)
    return clamp(position, 0, size - 1);
  if (border == Border::Wrap)
    return rem(rem(position, size) + size, size);
  Size period = max(2 * size - 2, 1);
  Tensor phase = rem(abs(position), period);
  return minimum(phase, period - phase);
}

Tensor padFromInside(const Tensor &x, llvm::ArrayRef<Size> before, llvm::ArrayRef<Size> after,
                     Border border) {
  checkOnePerAxis(x, before.size(), "pads before it");
  checkOnePerAxis(x, after.size(), "pads after it");
  Builder &builder = x.builder();
  Tensor y = x;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0)
      continue;
    // Cropping comes first: what it removes is not copied to the other side.
    Size start = max(-before[axis], 0), kept = x.size(axis) - start - max(-after[axis], 0);
    Size lead = max(before[axis], 0), added = lead + max(after[axis], 0);
    builder.require(Predicate::Ge, kept, min(added, 1),
                    llvm::formatv("axis {0} has no elements to pad with", axis));
    y = gather(y, foldInside(builder.iota(kept + added) - lead, kept, border) + start, axis);
  }
  return y;
}

/// Broadcasts along a new axis beside each repeated one, and merges the two.
static Tensor repeat(const Tensor &x, llvm::ArrayRef<Size> counts, bool eachElement) {
  checkOnePerAxis(x, counts.size(), "repeat counts");
  Shape single, repeated, merged;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Size &count = counts[axis];
    x.builder().require(Predicate::Ge, count, 0, "a repeat count is negative");
    single.push_back(x.size(axis));
    repeated.push_back(x.size(axis));
    merged.push_back(x.size(axis) * count);
    if (count == 1)
      continue;
    single.insert(single.end() - !eachElement, 1);
    repeated.insert(repeated.end() - !eachElement, count);
  }
  return reshape(broadcastTo(reshape(x, single), repeated), merged);
}

Tensor repeatElements(const Tensor &x, llvm::ArrayRef<int64_t> factors) {
  return repeat(x, toShape(factors), /*eachElement=*/true);
}

Tensor tile(const Tensor &x, llvm::ArrayRef<Size> counts) {
  return repeat(x, counts, /*eachElement=*/false);
}

} // namespace doppio::frontend
