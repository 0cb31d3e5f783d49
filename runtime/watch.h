/* Timing the steps of a call for the application's observer. */

#ifndef DOPPIO_RUNTIME_WATCH_H
#define DOPPIO_RUNTIME_WATCH_H

#include "runtime/include/doppio.h"

#include <time.h>

/* What the frame's `watch` points to. Each thread that takes steps has its own. */
typedef struct doppio_rt_watch {
  const doppio_instance *instance;
  int32_t depth;
  int64_t begin_ns; /* of the present step */
} doppio_rt_watch;

static inline int64_t doppio_rt_now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline doppio_rt_watch *
doppio_rt_start_watch(doppio_rt_watch *watch, const doppio_instance *instance, int32_t depth) {
  *watch = (doppio_rt_watch){instance, depth, doppio_rt_now_ns()};
  return watch;
}

#endif
