#ifndef DOPPIO_CODEGEN_LIBRARY_LIBRARYWRITER_H
#define DOPPIO_CODEGEN_LIBRARY_LIBRARYWRITER_H

#include "codegen/library/Linkage.h"
#include "codegen/library/WeightPool.h"

namespace doppio::codegen {

/// Makes one library of a model's *variants*: modules in the LLVM dialect, each for another CPU of
/// one architecture. Its functions throw ModelError.
class LibraryWriter {
public:
  /// `name` is a C identifier. Scratch files lie beside `path`.
  LibraryWriter(llvm::StringRef name, Linkage linkage, llvm::StringRef path)
      : name(name), path(path), linkage(linkage), weights(path) {}

  /// The library tries the variants in the order of these calls. It frees the module's weights, but
  /// needs the rest until `finish`.
  void add(mlir::ModuleOp module);
  /// Writes the file. `progress` hears each step before it starts, and the part that is done.
  void finish(llvm::function_ref<void(llvm::StringRef step, double done)> progress);

private:
  llvm::SmallString<0> compileVariant(size_t index);
  /// The object with what a library has once: its description, and the weights' placeholder.
  llvm::SmallString<0> compileCommonData();

  std::string name, path;
  Linkage linkage;
  WeightPool weights;
  llvm::SmallVector<mlir::ModuleOp> variants;
};

} // namespace doppio::codegen

#endif
