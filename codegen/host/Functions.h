#ifndef DOPPIO_CODEGEN_HOST_FUNCTIONS_H
#define DOPPIO_CODEGEN_HOST_FUNCTIONS_H

#include "codegen/element/Nest.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringSet.h"

namespace doppio::codegen {

/// Adds the functions of one entry to the module.
class Functions {
public:
  /// Throws unless each run-time size of the entry's inputs is one symbol.
  explicit Functions(mlir::func::FuncOp entry);

  /// The entry's symbols, in the order in which a call passes their values.
  llvm::ArrayRef<std::string> symbols() const { return symbolNames; }

  /// A call has a table of cells: the entry's symbols, then those that its operations bind, and
  /// whatever else the code between kernels keeps. This returns the one of that name, new if need
  /// be.
  int64_t cell(llvm::StringRef name) { return cells.try_emplace(name, cells.size()).first->second; }
  int64_t cellCount() const { return cells.size(); }

  /// A private function with an empty block. `name` is made unique.
  mlir::func::FuncOp add(const llvm::Twine &name, mlir::TypeRange arguments,
                         mlir::TypeRange results, mlir::Location location);
  /// For writing `function`, which finds the symbols' values where `table` says.
  std::unique_ptr<Nest> open(mlir::func::FuncOp function,
                             std::function<mlir::Value(Nest &)> table) const;

  /// The address of a C string.
  mlir::Value text(Nest &nest, llvm::StringRef content);
  /// The address of a symbol that another object defines.
  mlir::Value external(Nest &nest, llvm::StringRef name);
  /// Calls a function of the runtime, and returns its result if it has one.
  mlir::Value callRuntime(Nest &nest, llvm::StringRef name, mlir::ValueRange arguments,
                          mlir::TypeRange result = {});

private:
  mlir::ModuleOp module;
  mlir::SymbolTable table;
  llvm::SmallVector<std::string> symbolNames;
  llvm::StringMap<int64_t> cells;
  llvm::StringMap<int> uses;
  llvm::StringMap<mlir::LLVM::GlobalOp> texts;
};

} // namespace doppio::codegen

#endif
