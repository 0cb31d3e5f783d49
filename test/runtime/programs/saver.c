/* saver PATH COUNT goes on from the checkpoint at PATH, if there is one. It then calls its model
 * and saves, COUNT times, and prints a line before each save.
 *
 * With NO_TMPFILE in the environment, the file system has no files without a name. FULL_AT names a
 * function that finds the disk full. */

#include "runtime/include/doppio.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fail_with(int number) {
  errno = number;
  return -1;
}

static bool is_full_at(const char *function) {
  const char *chosen = getenv("FULL_AT");
  return chosen && strcmp(chosen, function) == 0;
}

int open(const char *path, int flags, ...) {
  bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
  if (!is_nameless && !(flags & O_CREAT))
    return openat(AT_FDCWD, path, flags);
  if (is_nameless && getenv("NO_TMPFILE"))
    return fail_with(EOPNOTSUPP);
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);
  return is_full_at("open") ? fail_with(ENOSPC) : openat(AT_FDCWD, path, flags, mode);
}

/* The header still fits. */
ssize_t write(int file, const void *data, size_t bytes) {
  return is_full_at("write") && bytes > 4096 ? fail_with(ENOSPC)
                                             : syscall(SYS_write, file, data, bytes);
}

int fsync(int file) { return is_full_at("fsync") ? fail_with(ENOSPC) : syscall(SYS_fsync, file); }

int rename(const char *from, const char *to) {
  return is_full_at("rename") ? fail_with(ENOSPC) : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

/* So that permissions hold for root too. */
static void drop_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
  assert(syscall(SYS_capset, &header, none) == 0);
}

int main(int argc, char **argv) {
  drop_capabilities();
  doppio_instance *instance;
  doppio_error error;
  assert(doppio_create_instance(doppio_get_model(), NULL, &instance, NULL) == DOPPIO_OK);
  doppio_status status = doppio_load_checkpoint(instance, argv[1], NULL);
  assert(status == DOPPIO_OK || status == DOPPIO_NOT_FOUND);
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left) {
    assert(doppio_run(instance, "run", NULL, 0, NULL, 0, NULL) == DOPPIO_OK);
    puts("saving");
    fflush(stdout);
    if (doppio_save_checkpoint(instance, argv[1], &error) != DOPPIO_OK) {
      fputs(error.message, stderr);
      return 1;
    }
  }
  return 0;
}
