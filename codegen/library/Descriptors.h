#ifndef DOPPIO_CODEGEN_LIBRARY_DESCRIPTORS_H
#define DOPPIO_CODEGEN_LIBRARY_DESCRIPTORS_H

#include "codegen/cuda/Ptx.h"
#include "codegen/library/Manifest.h"

namespace llvm {
class Module;
} // namespace llvm

namespace doppio::codegen {

/// Which of a library's modules, one for each CPU, in the order in which it tries them.
struct Variant {
  size_t index = 0, count = 1;
};

/// DLPack's.
int64_t typeCode(Element element);

/// Adds the table of runtime/cuda/commands.h. It comes before the others.
void addDeviceCode(llvm::Module &module, const Ptx &ptx);
/// Adds the tables of runtime/program.h, and to the first variant the function `NAME_model`.
/// `name` is a C identifier.
void addDescriptors(llvm::Module &module, const Manifest &manifest, mlir::ModuleOp source,
                    llvm::StringRef name, Variant variant);

} // namespace doppio::codegen

#endif
