#ifndef DOPPIO_TOOLS_DRIVER_OUTPUTFILE_H
#define DOPPIO_TOOLS_DRIVER_OUTPUTFILE_H

#include "codegen/library/ScratchFile.h"
#include "tools/io/AtomicFile.h"

#include <optional>

namespace doppio::driver {

/// An io::AtomicFile for LLVM's streams. All functions throw ModelError.
class OutputFile {
public:
  /// "-" is standard output.
  explicit OutputFile(llvm::StringRef path, bool isExecutable = false);

  /// Where the file is written. Empty for standard output, a device or a pipe.
  std::string folder() const { return file ? file->folder().string() : ""; }
  void write(codegen::FileWriter writer);
  void write(llvm::StringRef content);
  /// Null companions are skipped.
  void commit(llvm::ArrayRef<OutputFile *> companions = {});

  /// Neither file need exist.
  static bool areSame(llvm::StringRef first, llvm::StringRef second);
  static void requireDifferent(llvm::StringRef output, llvm::StringRef input);

private:
  std::string path;
  std::optional<io::AtomicFile> file;
};

} // namespace doppio::driver

#endif
