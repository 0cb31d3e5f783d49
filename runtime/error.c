#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>

doppio_status doppio_rt_fail(doppio_error *error, doppio_status status, const char *format, ...) {
  if (!error)
    return status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return status;
}

void doppio_rt_append(doppio_error *error, const char *format, ...) {
  if (!error)
    return;
  size_t used = strlen(error->message);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
  va_end(arguments);
}
