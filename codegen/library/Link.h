// Both functions link objects with the runtime and the weights, and write the library to `os`. One
// of the objects has the weights' placeholder. They throw ModelError.

#ifndef DOPPIO_CODEGEN_LIBRARY_LINK_H
#define DOPPIO_CODEGEN_LIBRARY_LINK_H

#include "codegen/library/WeightPool.h"
#include "llvm/TargetParser/Triple.h"

namespace doppio::codegen {

struct LinkInputs {
  llvm::Triple triple;
  bool isForGpu;
  llvm::ArrayRef<llvm::SmallString<0>> objects;
  const WeightPool &weights;
  llvm::StringRef scratchFolder;
};

void linkShared(const LinkInputs &inputs, llvm::raw_ostream &os);

/// The archive has one object, in which only `NAME_model` is global. So each model of a program
/// has a runtime of its own, whichever doppio compiled it.
void linkStatic(const LinkInputs &inputs, llvm::StringRef name, llvm::raw_ostream &os);

} // namespace doppio::codegen

#endif
