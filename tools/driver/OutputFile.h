#ifndef DOPPIO_TOOLS_DRIVER_OUTPUTFILE_H
#define DOPPIO_TOOLS_DRIVER_OUTPUTFILE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace doppio::driver {

/// A file that appears whole or not at all. Until `commit`, what it replaces stays untouched, and a
/// process that has the old file mapped keeps it. All functions throw ModelError.
class OutputFile {
public:
  /// "-" is standard output. That, a device or a pipe is written to, and not replaced.
  explicit OutputFile(llvm::StringRef path);
  ~OutputFile();
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;

  void write(llvm::StringRef content);
  /// `writer` makes the file at the path that it is given.
  void produce(llvm::function_ref<void(llvm::StringRef)> writer);
  void commit();

  /// Neither file need exist.
  static bool areSame(llvm::StringRef first, llvm::StringRef second);
  static void requireDifferent(llvm::StringRef output, llvm::StringRef input);

private:
  std::string path, temporary;
};

} // namespace doppio::driver

#endif
