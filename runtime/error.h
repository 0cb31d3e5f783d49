/* Messages for the caller. They are cut to fit, and dropped where the caller passed no error. */

#ifndef DOPPIO_RUNTIME_ERROR_H
#define DOPPIO_RUNTIME_ERROR_H

#include "runtime/include/doppio.h"

/* Starts a message, and returns `status`. */
__attribute__((cold, format(printf, 3, 4))) doppio_status doppio_rt_fail(doppio_error *error,
                                                                         doppio_status status,
                                                                         const char *format, ...);

/* Continues the message that doppio_rt_fail started. */
__attribute__((cold, format(printf, 2, 3))) void doppio_rt_append(doppio_error *error,
                                                                  const char *format, ...);

static inline doppio_status doppio_rt_fail_null(doppio_error *error, const char *parameter) {
  doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT, "%s is null", parameter);
  return DOPPIO_INVALID_ARGUMENT;
}

#define DOPPIO_RT_TRY(expression)                                                                  \
  do {                                                                                             \
    doppio_status tried = (expression);                                                            \
    if (tried != DOPPIO_OK)                                                                        \
      return tried;                                                                                \
  } while (0)

#endif
