// A file that appears whole, or not at all.

#ifndef DOPPIO_TOOLS_IO_ATOMICFILE_H
#define DOPPIO_TOOLS_IO_ATOMICFILE_H

#include <filesystem>
#include <string_view>

namespace doppio::io {

/// What is at the path stays untouched until `commit`. A device or a pipe, which must not be
/// replaced, is written directly.
class AtomicFile {
public:
  explicit AtomicFile(const std::filesystem::path &path);
  AtomicFile(const AtomicFile &) = delete;
  AtomicFile &operator=(const AtomicFile &) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

private:
  void createTemporary();

  std::filesystem::path target;
  std::filesystem::path temporary; ///< Empty when there is nothing to rename or remove.
  int descriptor = -1;
};

} // namespace doppio::io

#endif
