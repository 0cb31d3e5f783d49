#ifndef DOPPIO_PASSES_TRAINING_STATE_H
#define DOPPIO_PASSES_TRAINING_STATE_H

#include "mlir/IR/SymbolTable.h"
#include "passes/Rewriting.h"
#include "llvm/ADT/StringMap.h"

namespace doppio {

/// The states of the module around an entry. While it lives, nothing else may add one.
class States {
public:
  explicit States(mlir::func::FuncOp entry);

  net::StateOp of(net::OptimizeOp op) const { return symbols.lookup<net::StateOp>(op.getState()); }
  /// Makes the state unless there is one of that name. Returns its value as a call starts.
  Tensor read(Builder &builder, llvm::StringRef name, mlir::ElementsAttr initial);

private:
  mlir::SymbolTable symbols;
  llvm::StringMap<net::StateOp> byName;
  /// New states go before it.
  mlir::func::FuncOp firstEntry;
};

/// Sets the state that `read` came from, at the end of the entry.
void writeState(const Tensor &read, const Tensor &value);

} // namespace doppio

#endif
