/* Files that are read whole, and files that appear whole or not at all. */

#ifndef DOPPIO_RUNTIME_FILE_H
#define DOPPIO_RUNTIME_FILE_H

#include "runtime/include/doppio.h"

#include <limits.h>
#include <stdbool.h>

/* Opens a regular file, which the caller closes. */
doppio_status doppio_rt_open_file(const char *path, int *out_descriptor, size_t *out_bytes,
                                  doppio_error *error);

doppio_status doppio_rt_read_file(int descriptor, void *data, size_t bytes, doppio_error *error);

/* What is at the target stays untouched until doppio_rt_finish_file. */
typedef struct doppio_rt_new_file {
  int descriptor;
  int write_errno; /* of the first write that failed, or 0 */
  bool has_name;   /* whether it is at `temporary` */
  char target[PATH_MAX], temporary[PATH_MAX];
} doppio_rt_new_file;

/* After success, the file must be finished. */
doppio_status doppio_rt_start_file(doppio_rt_new_file *file, const char *path, doppio_error *error);

void doppio_rt_write_file(doppio_rt_new_file *file, const void *data, size_t bytes);

/* Puts the file in its place, or removes it if anything failed. */
doppio_status doppio_rt_finish_file(doppio_rt_new_file *file, doppio_error *error);

#endif
