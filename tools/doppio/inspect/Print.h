#ifndef DOPPIO_TOOLS_DOPPIO_INSPECT_PRINT_H
#define DOPPIO_TOOLS_DOPPIO_INSPECT_PRINT_H

#include "llvm/Support/JSON.h"

namespace doppio {

/// Prints for a person what `describeModel` returns.
void printModel(llvm::raw_ostream &os, const llvm::json::Object &model);
/// Prints for a person what `codegen::readDescription` returns.
void printLibrary(llvm::raw_ostream &os, const llvm::json::Object &library);

} // namespace doppio

#endif
