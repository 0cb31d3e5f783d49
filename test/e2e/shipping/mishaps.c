/* Preloaded, it makes something go wrong at step number MISHAP_STEP, counting each write to a file,
 * link and rename. MISHAP is "kill"; "full", from which step on the disk has no room; or "refusal",
 * of that step alone. With NO_NAMELESS_FILES, the file system lacks O_TMPFILE, as NFS does. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool fails(bool needs_room) {
  static long steps;
  const char *mishap = getenv("MISHAP"), *text = getenv("MISHAP_STEP");
  if (!mishap || !text)
    return false;
  long step = strtol(text, NULL, 10);
  if (++steps < step)
    return false;
  if (strcmp(mishap, "kill") == 0)
    raise(SIGKILL);
  bool is_full = strcmp(mishap, "full") == 0;
  errno = is_full ? ENOSPC : EPERM;
  return is_full ? needs_room : steps == step;
}

ssize_t write(int file, const void *bytes, size_t count) {
  struct stat status;
  if (file > STDERR_FILENO && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && fails(true))
    return -1;
  return syscall(SYS_write, file, bytes, count);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
  return fails(true) ? -1 : (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
  return fails(false) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int open(const char *path, int flags, ...) {
  bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
  if (is_nameless && getenv("NO_NAMELESS_FILES")) {
    errno = EOPNOTSUPP;
    return -1;
  }
  va_list rest;
  va_start(rest, flags);
  int mode = is_nameless || flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  return openat(AT_FDCWD, path, flags, mode);
}
