/* The worker threads of one instance. They start when a job first needs them, end when the library
 * is unloaded at the latest, and start anew in the child of a fork. */

#ifndef DOPPIO_RUNTIME_POOL_H
#define DOPPIO_RUNTIME_POOL_H

#include "runtime/job.h"

#include <pthread.h>
#include <stdbool.h>

typedef struct doppio_rt_worker {
  alignas(DOPPIO_RT_CACHE_LINE) _Atomic uint32_t mailbox;
  atomic_bool stop;
  int32_t share;
  /* A copy, so that the cache line that brings the offer brings all that it takes to start. */
  doppio_rt_job job;
  pthread_t thread;
} doppio_rt_worker;

/* Initialise `workers` and `capacity`, and the rest with zeros. */
typedef struct doppio_rt_pool {
  doppio_rt_worker *workers;
  int32_t capacity;
  _Atomic int32_t num_started;
  bool listed;
  struct doppio_rt_pool *next;
} doppio_rt_pool;

/* Returns how many workers there are for a job that wants `count`: fewer, if the system refuses. */
int32_t doppio_rt_start_workers(doppio_rt_pool *pool, int32_t count);

/* Runs a job to its end, with share 0 on the calling thread and each other on a started worker. */
void doppio_rt_run_job(doppio_rt_pool *pool, const doppio_rt_job *job);

void doppio_rt_destroy_pool(doppio_rt_pool *pool);

#endif
