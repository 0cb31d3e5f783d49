// A file's bytes, of which only those that are used are read.

#ifndef DOPPIO_TOOLS_IO_MAPPEDFILE_H
#define DOPPIO_TOOLS_IO_MAPPEDFILE_H

#include <string>
#include <string_view>

namespace doppio::io {

class MappedFile {
public:
  explicit MappedFile(const std::string &path);
  MappedFile(const MappedFile &) = delete;
  MappedFile &operator=(const MappedFile &) = delete;
  ~MappedFile();

  std::string_view bytes() const { return mapping; }

private:
  std::string_view mapping;
};

} // namespace doppio::io

#endif
