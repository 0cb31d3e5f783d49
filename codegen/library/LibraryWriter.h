#ifndef DOPPIO_CODEGEN_LIBRARY_LIBRARYWRITER_H
#define DOPPIO_CODEGEN_LIBRARY_LIBRARYWRITER_H

#include "codegen/library/Linkage.h"
#include "codegen/library/WeightPool.h"

namespace doppio::codegen {

/// Makes one library of a model's *variants*: modules in the LLVM dialect, each for another CPU of
/// one architecture. Its functions throw ModelError.
class LibraryWriter {
public:
  /// `name` is a C identifier. `scratchFolder` needs room for the weights.
  LibraryWriter(llvm::StringRef name, Linkage linkage, llvm::StringRef scratchFolder)
      : name(name), scratchFolder(scratchFolder), linkage(linkage), weights(scratchFolder) {}

  /// The library tries the variants in the order of these calls. It frees the module's weights, but
  /// needs the rest until `finish`.
  void add(mlir::ModuleOp module);
  /// Writes the library. `progress` hears each step before it starts, and the part that is done.
  void finish(llvm::raw_ostream &os,
              llvm::function_ref<void(llvm::StringRef step, double done)> progress);

private:
  llvm::SmallString<0> compileVariant(size_t index);
  /// The object with what a library has once: its description, and the weights' placeholder.
  llvm::SmallString<0> compileCommonData();

  std::string name, scratchFolder;
  Linkage linkage;
  WeightPool weights;
  llvm::SmallVector<mlir::ModuleOp> variants;
};

} // namespace doppio::codegen

#endif
