#ifndef DOPPIO_CODEGEN_LIBRARY_SCRATCHFILE_H
#define DOPPIO_CODEGEN_LIBRARY_SCRATCHFILE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

namespace doppio::codegen {

using FileWriter = llvm::function_ref<void(llvm::raw_pwrite_stream &)>;

/// Replaces the file's content. Throws ModelError.
void writeFile(llvm::StringRef path, FileWriter write);

/// A new file that goes away with this object, or with the process if a signal ends that. Its
/// functions throw ModelError.
class ScratchFile {
public:
  /// It lies beside `neighbour`, where there must be room for the weights anyway.
  explicit ScratchFile(llvm::StringRef neighbour);
  ~ScratchFile();
  ScratchFile(const ScratchFile &) = delete;
  ScratchFile &operator=(const ScratchFile &) = delete;

  /// It is absolute, so no linker takes it for a flag.
  const std::string &path() const { return name; }
  std::unique_ptr<llvm::MemoryBuffer> read() const;
  std::unique_ptr<llvm::MemoryBuffer> read(int64_t offset, int64_t bytes) const;
  void append(llvm::function_ref<void(llvm::raw_ostream &)> write) const;

private:
  std::string name;
};

/// Makes an empty file whose name is `path` with a random ending, and returns that name.
llvm::ErrorOr<std::string> createFileBeside(llvm::StringRef path);

} // namespace doppio::codegen

#endif
