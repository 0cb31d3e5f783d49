#ifndef DOPPIO_FRONTEND_WEIGHTS_H
#define DOPPIO_FRONTEND_WEIGHTS_H

#include "ir/Array.h"
#include "ir/Types.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace doppio::frontend {

/// The tensors of a safetensors file, for the weights and the states that have their names. Its
/// functions throw messages that do not repeat the path.
class GivenWeights {
public:
  explicit GivenWeights(llvm::StringRef path);

  /// What stands for the weight `stored`. An importer asks before any size can follow from it.
  Array take(llvm::StringRef name, const Array &stored);
  /// Replaces all that has not been taken. What only training needs is skipped, and any other
  /// tensor that does not fit is an error.
  void applyTo(mlir::ModuleOp module) const;

private:
  /// Null if the file has no tensor of that name.
  const Array *find(llvm::StringRef name, const TensorSpec &wanted) const;

  std::map<std::string, Array, std::less<>> arrays;
  bool isCheckpoint;
  llvm::StringSet<> taken;
};

} // namespace doppio::frontend

#endif
