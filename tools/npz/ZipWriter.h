// Writes zip64 archives of stored members. The same members give the same bytes.

#ifndef DOPPIO_TOOLS_NPZ_ZIPWRITER_H
#define DOPPIO_TOOLS_NPZ_ZIPWRITER_H

#include "tools/io/AtomicFile.h"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace doppio::npz {

class ZipWriter {
public:
  explicit ZipWriter(const std::string &path) : file(path) {}

  /// Adds a member that holds the pieces, one after another.
  void add(std::string_view name, std::initializer_list<std::string_view> pieces);

  /// Without this call, no file is left.
  void commit();

private:
  void write(std::string_view bytes);

  io::AtomicFile file;
  uint64_t offset = 0, numMembers = 0;
  std::string directory;
};

} // namespace doppio::npz

#endif
