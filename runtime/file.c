#include "runtime/file.h"

#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static doppio_status fail_with(int number, const char *verb, doppio_error *error) {
  char buffer[64];
  return doppio_rt_fail(error, DOPPIO_IO_FAILED, "cannot %s the file: %s", verb,
                        strerror_r(number, buffer, sizeof buffer));
}

static doppio_status fail_irregular(doppio_error *error) {
  return doppio_rt_fail(error, DOPPIO_IO_FAILED, "this is not a regular file");
}

doppio_status doppio_rt_open_file(const char *path, int *out_descriptor, size_t *out_bytes,
                                  doppio_error *error) {
  /* Opening a pipe would otherwise wait for a writer. */
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    bool missing = errno == ENOENT;
    fail_with(errno, "open", error);
    return missing ? DOPPIO_NOT_FOUND : DOPPIO_IO_FAILED;
  }
  struct stat status;
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor);
    return fail_irregular(error);
  }
  *out_descriptor = descriptor;
  *out_bytes = (size_t)status.st_size;
  return DOPPIO_OK;
}

doppio_status doppio_rt_read_file(int descriptor, void *data, size_t bytes, doppio_error *error) {
  for (size_t done = 0; done < bytes;) {
    ssize_t count = read(descriptor, (char *)data + done, bytes - done);
    if (count > 0)
      done += (size_t)count;
    else if (count == 0)
      return doppio_rt_fail(error, DOPPIO_IO_FAILED, "the file shrank while it was being read");
    else if (errno != EINTR)
      return fail_with(errno, "read", error);
  }
  return DOPPIO_OK;
}

/* Includes the last slash. */
static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash + 1 - path) : 0;
}

/* `folder` has room for a path. */
static int open_folder_of(const char *path, char *folder, int flags) {
  snprintf(folder, PATH_MAX, "%.*s.", folder_length(path), path);
  return open(folder, flags | O_CLOEXEC, DEFFILEMODE);
}

typedef struct proc_path {
  char text[32];
} proc_path;

static proc_path proc_path_of(int descriptor) {
  proc_path path;
  snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
  return path;
}

/* A file without a name goes when its process is killed. Some file systems have none, and only
 * through /proc can it get a name later. */
static bool create_nameless(doppio_rt_new_file *file) {
  file->descriptor = open_folder_of(file->target, file->temporary, O_TMPFILE | O_WRONLY);
  struct stat status;
  if (file->descriptor >= 0 && stat(proc_path_of(file->descriptor).text, &status) != 0) {
    close(file->descriptor);
    file->descriptor = -1;
  }
  return file->descriptor >= 0;
}

/* Gives the file a temporary name, and creates it unless it is open. The name is beside the target,
 * since a rename cannot cross file systems. mkstemp would ignore the umask. */
static int name_temporary(doppio_rt_new_file *file) {
  for (unsigned number = (unsigned)getpid();; ++number) {
    if (snprintf(file->temporary, PATH_MAX, "%.*s.doppio-%u.tmp", folder_length(file->target),
                 file->target, number) >= PATH_MAX)
      return ENAMETOOLONG;
    if (file->descriptor >= 0) {
      file->has_name = linkat(AT_FDCWD, proc_path_of(file->descriptor).text, AT_FDCWD,
                              file->temporary, AT_SYMLINK_FOLLOW) == 0;
    } else {
      file->descriptor =
          open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
      file->has_name = file->descriptor >= 0;
    }
    if (file->has_name)
      return 0;
    if (errno != EEXIST)
      return errno;
  }
}

/* Sets the target to where the symbolic links at `path` lead, which need not exist. */
static int follow_links(doppio_rt_new_file *file, const char *path) {
  enum { MOST_LINKS = 40 };
  int folder = 0;
  for (int links = 0; links <= MOST_LINKS; ++links) {
    if (snprintf(file->target + folder, (size_t)(PATH_MAX - folder), "%s", path) >=
        PATH_MAX - folder)
      return ENAMETOOLONG;
    ssize_t length = readlink(file->target, file->temporary, PATH_MAX - 1);
    if (length < 0)
      return 0;
    file->temporary[length] = '\0';
    path = file->temporary;
    folder = *path == '/' ? 0 : folder_length(file->target);
  }
  return ELOOP;
}

doppio_status doppio_rt_start_file(doppio_rt_new_file *file, const char *path,
                                   doppio_error *error) {
  /* A symbolic link stays, and the file behind it keeps its permissions. */
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    return fail_irregular(error);
  file->has_name = false;
  file->write_errno = follow_links(file, path);
  if (!file->write_errno && !create_nameless(file))
    file->write_errno = name_temporary(file);
  if (file->write_errno)
    return fail_with(file->write_errno, "write", error);
  if (exists)
    fchmod(file->descriptor, old.st_mode & ACCESSPERMS);
  return DOPPIO_OK;
}

void doppio_rt_write_file(doppio_rt_new_file *file, const void *data, size_t bytes) {
  for (size_t done = 0; done < bytes && !file->write_errno;) {
    ssize_t count = write(file->descriptor, (const char *)data + done, bytes - done);
    if (count >= 0)
      done += (size_t)count;
    else if (errno != EINTR)
      file->write_errno = errno;
  }
}

/* Makes a rename outlast a power cut. The file is whole either way, so a failure is no error. */
static void sync_folder_of(doppio_rt_new_file *file) {
  int folder = open_folder_of(file->target, file->temporary, O_RDONLY | O_DIRECTORY);
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

doppio_status doppio_rt_finish_file(doppio_rt_new_file *file, doppio_error *error) {
  int failure = file->write_errno;
  /* Some file systems report a full disk no sooner than this. */
  if (!failure && fsync(file->descriptor) != 0)
    failure = errno;
  if (!failure && !file->has_name)
    failure = name_temporary(file);
  if (!failure && rename(file->temporary, file->target) != 0)
    failure = errno;
  close(file->descriptor);
  if (failure) {
    if (file->has_name)
      unlink(file->temporary);
    return fail_with(failure, "write", error);
  }
  sync_folder_of(file);
  return DOPPIO_OK;
}
