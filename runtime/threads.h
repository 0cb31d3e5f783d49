/* What doppio_rt_parallel hands kernels to: the instance's own pool, or the application's. */

#ifndef DOPPIO_RUNTIME_THREADS_H
#define DOPPIO_RUNTIME_THREADS_H

#include "runtime/block.h"
#include "runtime/float_mode.h"
#include "runtime/include/doppio.h"
#include "runtime/pool.h"

typedef struct doppio_rt_threads {
  int32_t count;
  bool in_job;
  doppio_rt_float_mode callers_mode; /* during a call: the mode for the application's code */
  doppio_parallel_for parallel_for;
  void *parallel_for_context;
  doppio_rt_block memory; /* the shares, then the pool's workers */
  doppio_rt_pool pool;
} doppio_rt_threads;

/* Returns false when out of memory. The struct must stay where it is until it is destroyed. */
bool doppio_rt_init_threads(doppio_rt_threads *threads, const doppio_instance_options *options,
                            const doppio_rt_allocator *allocator);

void doppio_rt_destroy_threads(doppio_rt_threads *threads, const doppio_rt_allocator *allocator);

#endif
