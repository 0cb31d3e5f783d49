#ifndef DOPPIO_CODEGEN_LIBRARY_WEIGHTSOBJECT_H
#define DOPPIO_CODEGEN_LIBRARY_WEIGHTSOBJECT_H

#include "codegen/library/Manifest.h"

namespace doppio::codegen {

/// Writes an ELF object that defines kWeightsSymbol. Each weight is freed once it is written, so
/// that the linker has the memory.
void writeWeightsObject(const Manifest &manifest, llvm::raw_ostream &os);

} // namespace doppio::codegen

#endif
