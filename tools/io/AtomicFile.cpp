#include "tools/io/AtomicFile.h"

#include "tools/io/Error.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace doppio::io {

[[noreturn]] static void fail() { throw Error("cannot write the file: ", std::strerror(errno)); }

AtomicFile::AtomicFile(const std::filesystem::path &path) : target(path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) {
    createTemporary();
  } else if (S_ISREG(status.st_mode)) {
    // A symbolic link stays, and the file behind it keeps its permissions.
    target = std::filesystem::canonical(path);
    createTemporary();
    fchmod(descriptor, status.st_mode & ACCESSPERMS);
  } else if ((descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC)) < 0) {
    fail();
  }
}

AtomicFile::~AtomicFile() {
  close(descriptor);
  if (!temporary.empty())
    unlink(temporary.c_str());
}

// Beside the target, since a rename cannot cross file systems. mkstemp would ignore the umask.
void AtomicFile::createTemporary() {
  for (unsigned number = getpid(); descriptor < 0; ++number) {
    temporary = target.parent_path() / (".doppio-" + std::to_string(number) + ".tmp");
    descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0 && errno != EEXIST)
      fail();
  }
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(written);
    else if (errno != EINTR)
      fail();
  }
}

void AtomicFile::commit() {
  if (temporary.empty())
    return;
  // Some file systems report a full disk no sooner than this.
  if (fsync(descriptor) != 0 || rename(temporary.c_str(), target.c_str()) != 0)
    fail();
  temporary.clear();
}

} // namespace doppio::io
