// The weights pass through neither LLVM nor the linker, each of which would hold two copies. Those
// see a small placeholder, which then grows in what they have written.

#ifndef DOPPIO_CODEGEN_LIBRARY_WEIGHTSSECTION_H
#define DOPPIO_CODEGEN_LIBRARY_WEIGHTSSECTION_H

#include "codegen/library/WeightPool.h"

namespace llvm {
class Module;
} // namespace llvm

namespace doppio::codegen {

/// It is for large data, which linkers keep from between code and the data that the code reaches.
inline constexpr llvm::StringLiteral kWeightsSection = ".lrodata";

/// Defines kWeightsSymbol, alone in that section.
void addWeightsPlaceholder(llvm::Module &module, const WeightPool &weights);

/// Writes `elf` with the weights for their placeholder. It is an object file, or a shared library
/// whose memory ends with that section.
void writeWithWeights(llvm::StringRef elf, const WeightPool &weights, llvm::raw_ostream &os);

} // namespace doppio::codegen

#endif
