// LLVM's own passes, from its IR to a CPU's machine code or a GPU's PTX.

#ifndef DOPPIO_CODEGEN_BACKEND_H
#define DOPPIO_CODEGEN_BACKEND_H

#include "llvm/Support/CodeGen.h"

namespace llvm {
class Module;
class raw_pwrite_stream;
class TargetMachine;
} // namespace llvm

namespace doppio::codegen {

void optimize(llvm::Module &module, llvm::TargetMachine &machine);

/// Throws ModelError if LLVM has no such output for the machine.
void writeCode(llvm::Module &module, llvm::TargetMachine &machine, llvm::CodeGenFileType type,
               llvm::raw_pwrite_stream &os);

} // namespace doppio::codegen

#endif
