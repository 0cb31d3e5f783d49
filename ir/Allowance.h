#ifndef DOPPIO_IR_ALLOWANCE_H
#define DOPPIO_IR_ALLOWANCE_H

#include "mlir/IR/Builders.h"

namespace doppio {

/// How much work a model may cause, beyond that of reading its files.
///
/// No fixed limit would do: a real model may have a million operations or 100 GB of weights, and a
/// file of 1 KB can describe as much. But a real one stores most of what it describes, so each
/// limit is a fixed part plus a multiple of the bytes that are stored.
///
/// As a builder's listener, it counts the operations and the constants that an importer makes.
class Allowance : public mlir::OpBuilder::Listener {
public:
  /// One without limits, until `cover` is called.
  Allowance() = default;
  explicit Allowance(int64_t storedBytes) : storedBytes(storedBytes) {}
  /// That of the model which is compiled in `context`.
  static Allowance &of(mlir::MLIRContext *context);

  /// The model's files hold at least so many bytes.
  void cover(int64_t bytes) { storedBytes = std::max(storedBytes.value_or(0), bytes); }

  /// What going through so many bytes of a model once more costs, in operations.
  static double operationsFor(size_t bytes);
  /// These two throw if importing has made too many operations, or too many bytes of constants.
  void spendOperations(double count);
  void spendConstant(mlir::ShapedType type);
  /// Whether they would throw, so that another attempt is futile.
  bool isOverdrawn() const;

  /// Whether the evaluator may take so many more steps while compiling. If so, they are spent.
  bool affordsSteps(double count);
  /// Says once that constants were left unfolded.
  void warnOfUnfolded(mlir::Location location);

private:
  void notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) override;
  void requireNotOverdrawn() const;

  std::optional<int64_t> storedBytes;
  double operations = 0, constantBytes = 0, steps = 0;
  bool hasWarned = false;
};

} // namespace doppio

#endif
