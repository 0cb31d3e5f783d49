#include "tools/io/AtomicFile.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace doppio::io {

WriteError::WriteError(const std::string &path, int cause)
    : Error("cannot write the file: ", std::strerror(cause)), cause(cause) {
  file = path;
}

void AtomicFile::fail() const { throw WriteError(given, errno); }

std::string AtomicFile::pathOfDescriptor() const {
  return "/proc/self/fd/" + std::to_string(opened);
}

// Beside the target, since a rename cannot cross file systems. mkstemp would ignore the umask.
template <typename Create>
void AtomicFile::nameTemporary(Create create) {
  for (unsigned number = getpid(); temporary.empty(); ++number) {
    fs::path name = home / (".doppio-" + std::to_string(number) + ".tmp");
    if (create(name.c_str()) >= 0)
      temporary = name;
    else if (errno != EEXIST)
      fail();
  }
}

AtomicFile::AtomicFile(const std::string &path, bool isExecutable) : given(path), target(path) {
  struct stat status;
  bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT)
    fail();
  if (exists && !S_ISREG(status.st_mode)) {
    opened = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (opened < 0)
      fail();
    return;
  }
  std::error_code error;
  // A link may lead to a file that does not exist yet. `stat` has refused a circle of them.
  for (std::error_code missing; !exists && !error && fs::is_symlink(target, missing);)
    target = target.parent_path() / fs::read_symlink(target, error);
  if (!error)
    target = exists ? fs::canonical(path, error) : fs::absolute(target, error);
  if (error)
    throw WriteError(path, error.value());
  home = target.parent_path();

  // A file without a name goes away however the process ends. Only /proc can name it later.
  mode_t mode = isExecutable ? ACCESSPERMS : DEFFILEMODE;
  if (access("/proc/self/fd", F_OK) == 0)
    opened = open(home.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  if (opened < 0)
    nameTemporary([&](const char *name) {
      return opened = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    });
  if (exists)
    fchmod(opened, status.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() {
  close(opened);
  for (const fs::path *path : {&temporary, &old})
    if (!path->empty())
      unlink(path->c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = ::write(opened, bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(written);
    else if (errno != EINTR)
      fail();
  }
}

/// Does all that needs room on the disk.
void AtomicFile::finish() {
  if (home.empty())
    return;
  // A network's file system tells of a full disk no sooner than at a close.
  if (int copy = fcntl(opened, F_DUPFD_CLOEXEC, 0); copy < 0 || close(copy) != 0)
    fail();
  nameTemporary([&](const char *name) {
    return linkat(AT_FDCWD, pathOfDescriptor().c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW);
  });
}

static bool haveSameContent(const fs::path &first, const fs::path &second) {
  std::ifstream a(first), b(second);
  using Bytes = std::istreambuf_iterator<char>;
  return a && b && std::equal(Bytes(a), Bytes(), Bytes(b), Bytes());
}

void AtomicFile::setOldAside() {
  if (home.empty() || haveSameContent(temporary, target))
    return;
  fs::path name = fs::path(temporary).replace_extension("old");
  if (rename(target.c_str(), name.c_str()) == 0)
    old = name;
  else if (errno != ENOENT)
    fail();
}

void AtomicFile::restoreOld() {
  if (!old.empty())
    rename(old.c_str(), target.c_str());
  old.clear();
}

void AtomicFile::moveIntoPlace() {
  if (!home.empty() && rename(temporary.c_str(), target.c_str()) != 0)
    fail();
  temporary.clear();
}

// No call renames two files at once.
void AtomicFile::commit(std::span<AtomicFile *const> companions) {
  finish();
  std::ranges::for_each(companions, &AtomicFile::finish);
  try {
    std::ranges::for_each(companions, &AtomicFile::setOldAside);
    moveIntoPlace();
  } catch (const WriteError &) {
    std::ranges::for_each(companions, &AtomicFile::restoreOld);
    throw;
  }
  std::ranges::for_each(companions, &AtomicFile::moveIntoPlace);
}

} // namespace doppio::io
