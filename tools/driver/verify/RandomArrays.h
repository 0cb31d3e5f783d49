#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_RANDOMARRAYS_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_RANDOMARRAYS_H

#include "ir/evaluator/Bindings.h"

#include <random>

namespace doppio::verification {

/// Where the numbers lie that the model says nothing about.
struct Ranges {
  /// In (0, 1), and else normal.
  bool floatsArePositive;
  int64_t leastInteger, greatestInteger;
};

/// From those that show the most, to those that the most models accept.
inline constexpr std::array<Ranges, 4> kRangesToTry = {
    {{false, 1, 4}, {true, 0, 1}, {true, 1, 1}, {true, 0, 0}}};

/// An array of type `spec` for `input`. Integers that index an axis, or are checked to be below a
/// limit, cover that range. An input with `mask` in its name has ones and then zeros in each row.
Array drawArray(mlir::Value input, llvm::StringRef name, const TensorSpec &spec,
                const Bindings &bindings, const Ranges &ranges, std::mt19937_64 &random);

} // namespace doppio::verification

#endif
