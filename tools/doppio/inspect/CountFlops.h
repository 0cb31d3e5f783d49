#ifndef DOPPIO_TOOLS_DOPPIO_INSPECT_COUNTFLOPS_H
#define DOPPIO_TOOLS_DOPPIO_INSPECT_COUNTFLOPS_H

#include "ir/Ops.h"

#include <map>

namespace doppio {

/// The work of one call of an entry, in its products.
struct FlopCount {
  Size total;
  /// Whether it takes the dearer side of a branch whose sides differ.
  bool isUpperBound = false;
  /// What each symbol of `total` stands for that is no size of an input.
  std::map<std::string, std::string> unknowns;
};

/// `entry` holds no `net.grad`. Nothing if the count is more than a Size holds.
std::optional<FlopCount> countFlops(mlir::func::FuncOp entry);

} // namespace doppio

#endif
