// What a library says about itself to a reader that neither loads nor runs it: JSON in an ELF note,
// which `strip` keeps. A later version of doppio may add fields, and raises `format` only if it
// changes or removes one.
//
//   format            1
//   name              NAME in NAME_model
//   compiler_version  as `doppio --version` prints it, without the program's name
//   linkage           "shared" or "static"
//   target            triple; cpus: [{name, features: [string]}], in the order in which the library
//                     tries them; gpu: as in "sm_80", or null
//   entries           [{name, inputs: [TENSOR], results: [TENSOR], arenas: [ARENA]}]
//   state, carried    [TENSOR]
//   weight_bytes      of all CPUs together, as the file holds them
//
//   TENSOR  {name, type: as in "f32[batch,3]", element: as in "f32", sizes: [SIZE]}
//   ARENA   {cpu, bytes: SIZE, bytes_per_thread: SIZE}, one for each of the target's CPUs. A call
//           needs `bytes`, and `bytes_per_thread` for each thread, beside what data decides.
//   SIZE    a number if it is fixed, else a string: an expression in the named sizes
//
// A byte of a name that is not UTF-8 becomes U+FFFD.

#ifndef DOPPIO_CODEGEN_LIBRARY_DESCRIPTION_H
#define DOPPIO_CODEGEN_LIBRARY_DESCRIPTION_H

#include "codegen/library/Linkage.h"
#include "llvm/Support/JSON.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace doppio::codegen {

inline constexpr int64_t kDescriptionFormat = 1;
inline constexpr llvm::StringLiteral kNoteOwner = "doppio";
/// "JSON"
inline constexpr uint32_t kNoteType = 0x4e4f534a;

/// Adds the note to `module`. `variants` are past the stage `kernels`, one for each CPU.
void addDescription(llvm::Module &module, llvm::StringRef name, Linkage linkage,
                    llvm::ArrayRef<mlir::ModuleOp> variants, int64_t weightBytes);

/// Nothing if the file cannot be read, or is no ELF file or archive. Throws ModelError if it is one
/// without a description, or with a damaged one. What it returns has every field above, with its
/// type.
std::optional<llvm::json::Object> readDescription(llvm::StringRef path);

} // namespace doppio::codegen

#endif
