// Limits on models that several parts enforce. docs/limits.md lists these and all others.

#ifndef DOPPIO_IR_LIMITS_H
#define DOPPIO_IR_LIMITS_H

#include "llvm/ADT/Twine.h"

namespace doppio {

/// Much of the work on a tensor is quadratic in its rank, and each axis is a level of recursion.
inline constexpr int64_t kMaxRank = 64;
/// Of a tensor. It leaves room in 64 bits for the sums and products that offsets are made of.
inline constexpr double kMaxElements = 0x1p44;
/// Of functions, subgraphs and subnets within one another.
inline constexpr int kMaxNesting = 100;
/// Of a sequence or a list of sizes whose items are known one by one.
inline constexpr int64_t kMaxKnownItems = 1 << 16;
/// Of a list of sizes that are not constants, each of which takes operations of its own.
inline constexpr int64_t kMaxComputedSizes = 4096;

/// Throws if a tensor cannot have so many axes.
void requireRank(size_t rank);
/// Throws unless so many bytes of arrays are allowed, and this process could have them now. Work
/// that would run out of memory only near its end asks first.
void requireRoom(double bytes, const llvm::Twine &what);

} // namespace doppio

#endif
