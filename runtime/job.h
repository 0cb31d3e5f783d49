/* How threads divide one kernel's tasks.
 *
 * Each thread has a contiguous share, the same from one kernel to the next, so that it rereads its
 * own cache. It takes its share from the front in shrinking chunks, and then takes from the back of
 * the others'. So any one thread finishes the job if the rest never come. */

#ifndef DOPPIO_RUNTIME_JOB_H
#define DOPPIO_RUNTIME_JOB_H

#include "runtime/program.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

#define DOPPIO_RT_CACHE_LINE 64

typedef struct doppio_rt_share {
  /* The units [begin, end) that nobody has taken, as begin | end << 32. */
  alignas(DOPPIO_RT_CACHE_LINE) _Atomic uint64_t range;
} doppio_rt_share;

typedef struct doppio_rt_job {
  doppio_rt_kernel kernel;
  void *arguments;
  int64_t num_tasks;
  doppio_rt_share *shares;
  int32_t num_shares;
  bool backwards;
  /* Set by doppio_rt_divide. A unit is 2^unit_shift tasks: one, unless they overflow 31 bits. */
  uint32_t unit_shift;
  uint32_t least_chunk;
} doppio_rt_job;

/* Fills the shares. There must be at least `grain` tasks for each. */
void doppio_rt_divide(doppio_rt_job *job, int64_t grain);

/* Does tasks [begin, end) on this thread. */
void doppio_rt_do_tasks(const doppio_rt_job *job, int64_t begin, int64_t end);

/* Works, starting on one share, until no task is left to take. Others may still be running some. */
void doppio_rt_work(const doppio_rt_job *job, int32_t share);

#endif
