#ifndef DOPPIO_CODEGEN_LIBRARY_SCRATCHFILE_H
#define DOPPIO_CODEGEN_LIBRARY_SCRATCHFILE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

namespace doppio::codegen {

using FileWriter = llvm::function_ref<void(llvm::raw_pwrite_stream &)>;

/// Replaces the content of a temporary file. Throws ModelError.
void writeFile(llvm::StringRef path, FileWriter write);

/// A new file with no name, so that it goes away however the process ends. Its functions throw
/// ModelError.
class ScratchFile {
public:
  /// It lies beside `neighbour`, where there must be room for the weights anyway.
  explicit ScratchFile(llvm::StringRef neighbour);
  ~ScratchFile();
  ScratchFile(const ScratchFile &) = delete;
  ScratchFile &operator=(const ScratchFile &) = delete;

  void append(FileWriter write);
  std::unique_ptr<llvm::MemoryBuffer> read() const { return read(0, size); }
  std::unique_ptr<llvm::MemoryBuffer> read(int64_t offset, int64_t bytes) const;

private:
  std::string neighbour;
  int descriptor = -1;
  int64_t size = 0;
};

/// Likewise with a name, for the linker. It goes away with this object, or with the process if a
/// signal that can be caught ends that.
class ScratchPath {
public:
  explicit ScratchPath(llvm::StringRef neighbour);
  ~ScratchPath();
  ScratchPath(const ScratchPath &) = delete;
  ScratchPath &operator=(const ScratchPath &) = delete;

  /// It is absolute, so no linker takes it for a flag.
  const std::string &path() const { return name; }
  std::unique_ptr<llvm::MemoryBuffer> read() const;

private:
  std::string name;
};

/// Makes an empty file whose name is `path` with a random ending, and returns that name.
llvm::ErrorOr<std::string> createFileBeside(llvm::StringRef path);

} // namespace doppio::codegen

#endif
