#ifndef DOPPIO_PASSES_FUSE_PLANNER_H
#define DOPPIO_PASSES_FUSE_PLANNER_H

#include "ir/Ops.h"

#include <deque>

namespace doppio {

/// Why a value is not computed in the kernel that reads it.
struct Boundary {
  /// Null if nothing stands in the way.
  const char *reason = nullptr;
  /// The operation that reads it.
  mlir::Operation *reader = nullptr;

  explicit operator bool() const { return reason; }
};

struct KernelPlan {
  /// Latest first. The first is the root, at whose place the kernel runs. A movement may be a
  /// member of several kernels.
  llvm::SmallVector<mlir::Operation *> members;
  /// The members whose values are written to memory, the root first.
  llvm::SmallVector<mlir::Operation *> results;
  /// The root's index, in terms of which all that the kernel reads is described.
  Shape index;
  bool hasProduct = false;
  /// Whether it has loops beside those over the root's shape.
  bool hasInnerLoops = false;
  /// Why the root has not joined a later kernel, if one reads it.
  Boundary boundary;
};

/// Decides which operations of a block share a kernel. Kernels come latest first. Reshapes and
/// constants that are needed in memory belong to none.
std::deque<KernelPlan> planKernels(mlir::Block &block);

} // namespace doppio

#endif
