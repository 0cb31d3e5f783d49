#ifndef DOPPIO_IR_EVALUATOR_INTERPRETER_H
#define DOPPIO_IR_EVALUATOR_INTERPRETER_H

#include "ir/Error.h"
#include "ir/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace doppio {

/// A `net.check` or a `net.require` has failed, as it must in a compiled library too.
class CallFailure : public ModelError {
public:
  using ModelError::ModelError;
};

/// An instance of a module that runs one operation after another, with the evaluator's rules.
///
/// It takes the IR of any stage up to `buffers`, apart from `net.uniform`, `net.grad` and
/// `net.optimize`, which passes define. It is the only rank, and has no custom operators. Arrays
/// that it gives may borrow the module's constants.
class Interpreter {
public:
  explicit Interpreter(mlir::ModuleOp module);

  /// Sees each result of an operation before its readers do, and may replace it by one of its type.
  using Observer = llvm::function_ref<void(mlir::Value, Array &)>;

  /// Throws CallFailure, or ModelError for what it cannot run, and then has changed no state.
  llvm::SmallVector<Array> call(mlir::func::FuncOp entry, llvm::ArrayRef<Array> inputs,
                                Observer observer = nullptr);

  /// By the symbol of each `net.state`, in the module's order.
  using State = llvm::MapVector<llvm::StringRef, Array>;
  const State &state() const { return current; }

private:
  State current;
};

} // namespace doppio

#endif
