#ifndef DOPPIO_PASSES_AUTODIFF_ACTIVITY_H
#define DOPPIO_PASSES_AUTODIFF_ACTIVITY_H

#include "ir/Ops.h"

namespace doppio {

/// The *active* values: those on a path along which a gradient flows from one of `ys` to one of
/// `xs`.
class Activity {
public:
  /// Throws if such a path leads through an operation with no derivative.
  Activity(mlir::ValueRange ys, mlir::ValueRange xs);

  bool contains(mlir::Value value) const { return active.contains(value); }
  /// Whether a gradient flows back through this use.
  bool isActiveUse(mlir::OpOperand &use) const;
  /// The active values from outside `op` that are used actively inside it.
  llvm::SmallVector<mlir::Value> capturedBy(mlir::Operation *op) const;
  /// Whether a path leads through another `net.grad`, which must be expanded first.
  bool crossesGradient() const;

  void insert(mlir::Value value) { active.insert(value); }
  void replace(mlir::Value from, mlir::Value to);

private:
  llvm::DenseSet<mlir::Value> active;
};

/// Gives each active value that has several active uses a `net.split`.
void insertSplits(net::GradOp grad, Activity &activity);

} // namespace doppio

#endif
