#include "tools/io/MappedFile.h"

#include "tools/io/Error.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace doppio::io {

MappedFile::MappedFile(const std::string &path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0)
    throw Error("cannot open the file: ", std::strerror(errno));
  if (!S_ISREG(status.st_mode))
    throw Error("this is ", S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device",
                ", not a file");
  if (status.st_size == 0)
    throw Error("the file is empty");

  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    throw Error("cannot open the file: ", std::strerror(errno));
  void *data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  int cause = errno;
  close(descriptor);
  if (data == MAP_FAILED)
    throw Error("cannot read the file: ", std::strerror(cause));
  mapping = {static_cast<const char *>(data), size_t(status.st_size)};
}

MappedFile::~MappedFile() { munmap(const_cast<char *>(mapping.data()), mapping.size()); }

} // namespace doppio::io
