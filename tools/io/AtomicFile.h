// A file that appears whole, or not at all.

#ifndef DOPPIO_TOOLS_IO_ATOMICFILE_H
#define DOPPIO_TOOLS_IO_ATOMICFILE_H

#include "tools/io/Error.h"

#include <filesystem>
#include <span>
#include <string_view>

namespace doppio::io {

struct WriteError : Error {
  WriteError(const std::string &path, int cause);

  /// As errno.
  int cause;
};

/// What is at the path stays untouched until `commit`, and a process that has it mapped keeps it. A
/// symbolic link stays, and so do the permissions of the old file. A device or a pipe, which must
/// not be replaced, is written directly. Failures throw WriteError.
class AtomicFile {
public:
  explicit AtomicFile(const std::string &path, bool isExecutable = false);
  AtomicFile(const AtomicFile &) = delete;
  AtomicFile &operator=(const AtomicFile &) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// `companions` describe this file, as a header does its library. A failure changes none of the
  /// files. If the process is killed, a companion may be missing, but is never that of another
  /// file.
  void commit(std::span<AtomicFile *const> companions = {});

  int descriptor() const { return opened; }
  /// Where the file is written. Empty for a device or a pipe.
  const std::filesystem::path &folder() const { return home; }
  /// What a signal would leave behind. Empty, unless the file system gives every file a name.
  const std::filesystem::path &temporaryPath() const { return temporary; }

private:
  [[noreturn]] void fail() const;
  std::string pathOfDescriptor() const;
  /// Tries names until `create` has made a file of one.
  template <typename Create>
  void nameTemporary(Create create);
  void finish();
  void setOldAside();
  void restoreOld();
  void moveIntoPlace();

  std::string given;
  std::filesystem::path target, home;
  /// Each is empty while there is no such file.
  std::filesystem::path temporary, old;
  int opened = -1;
};

} // namespace doppio::io

#endif
