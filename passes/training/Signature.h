#ifndef DOPPIO_PASSES_TRAINING_SIGNATURE_H
#define DOPPIO_PASSES_TRAINING_SIGNATURE_H

#include "passes/Rewriting.h"

namespace doppio {

/// Reads and extends the inputs and results of an entry. Its builder writes before the return.
class Signature {
public:
  using Result = std::pair<std::string, mlir::Value>;
  using Results = llvm::SmallVector<Result>;

  explicit Signature(mlir::func::FuncOp entry)
      : builder(entry.front().getTerminator()), entry(entry) {}

  /// Throws if an input has that name.
  Tensor addInput(llvm::StringRef name, const TensorSpec &spec);
  /// Puts them first or last. Throws if another value is returned under one of the names.
  void addResults(llvm::ArrayRef<Result> added, bool first = false);
  void removeResult(llvm::StringRef name);
  Results results();
  /// Without those that the instance will keep for the next call.
  Results visibleResults();

  Builder builder;

private:
  mlir::func::FuncOp entry;
};

/// Drops the inputs that no result depends on, with the checks that are about them.
void dropUnusedInputs(mlir::func::FuncOp entry);

} // namespace doppio

#endif
