#ifndef DOPPIO_CODEGEN_LIBRARY_SCRATCHFILE_H
#define DOPPIO_CODEGEN_LIBRARY_SCRATCHFILE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

namespace doppio::codegen {

using FileWriter = llvm::function_ref<void(llvm::raw_ostream &)>;

/// Gives `write` a stream to the open file, and returns the stream's first error.
std::error_code writeTo(int descriptor, FileWriter write);

/// A new file with no name, so that it goes away however the process ends. Its functions throw
/// ModelError.
class ScratchFile {
public:
  explicit ScratchFile(llvm::StringRef folder);
  ~ScratchFile();
  ScratchFile(const ScratchFile &) = delete;
  ScratchFile &operator=(const ScratchFile &) = delete;

  void append(FileWriter write);
  /// Appends what `print` writes to the process's standard output.
  void capture(llvm::function_ref<void()> print);
  std::unique_ptr<llvm::MemoryBuffer> read() const { return read(0, size); }
  std::unique_ptr<llvm::MemoryBuffer> read(int64_t offset, int64_t bytes) const;
  /// By which this process can open it, as the linker must.
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor); }

private:
  void requireSuccess(std::error_code error, llvm::StringRef action) const;

  std::string folder;
  int descriptor = -1;
  int64_t size = 0;
};

} // namespace doppio::codegen

#endif
