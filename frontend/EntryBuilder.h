#ifndef DOPPIO_FRONTEND_ENTRYBUILDER_H
#define DOPPIO_FRONTEND_ENTRYBUILDER_H

#include "ir/builder/Tensor.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"

namespace doppio::frontend {

/// The module that an importer fills: the entry `run`, and the state.
class EntryBuilder {
public:
  explicit EntryBuilder(mlir::MLIRContext &context);

  Builder &builder() { return body; }

  /// Each size is a number or one symbol.
  Tensor addInput(llvm::StringRef name, const TensorSpec &spec);
  /// A name that is already a result is ignored.
  void addResult(llvm::StringRef name, const Tensor &value);

  /// Names the value that `--loss` or `--grad-of` means.
  void addObjective(llvm::StringRef name, const Tensor &value);
  /// Names the value that `--wrt` means. All later readers must read what this returns.
  Tensor addVariable(llvm::StringRef name, const Tensor &value);

  /// Returns the value that the state has when a call starts.
  Tensor addState(llvm::StringRef name, const Array &initial);
  /// Sets the value that the state has after a call. Call it at most once for each state.
  void writeState(llvm::StringRef name, const Tensor &value);

  /// Drops what no result, state or check needs.
  mlir::OwningOpRef<mlir::ModuleOp> finish();

private:
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::Block *block;
  Builder body;
  llvm::SetVector<mlir::Attribute> inputNames, resultNames;
  llvm::SmallVector<mlir::Value> results;
  llvm::StringMap<mlir::Operation *> states;
};

} // namespace doppio::frontend

#endif
