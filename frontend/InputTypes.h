#ifndef DOPPIO_FRONTEND_INPUTTYPES_H
#define DOPPIO_FRONTEND_INPUTTYPES_H

#include "frontend/Import.h"

#include <map>

namespace doppio::frontend {

/// The types that the user gives to inputs, by `--input` and `--inputs-like`.
class InputTypes {
public:
  /// Throws on a declaration that cannot be read.
  explicit InputTypes(const ImportOptions &options);

  /// From `--input`, or else from `--inputs-like`.
  std::optional<TensorSpec> find(llvm::StringRef name) const;
  /// Whether `--input` names it.
  bool isDeclared(llvm::StringRef name) const;
  /// Throws if `--input` names something that is not among the model's `inputs`.
  void requireKnown(llvm::ArrayRef<std::string> inputs) const;
  /// Throws the error that says how to give the input a type.
  [[noreturn]] static void failUnknown(llvm::StringRef name);

private:
  std::map<std::string, TensorSpec, std::less<>> declared;
  decltype(ImportOptions::typeOfExample) typeOfExample;
};

} // namespace doppio::frontend

#endif
