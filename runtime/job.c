#include "runtime/job.h"

/* Smaller chunks let threads finish closer together, but each costs the kernel's set-up again. */
#define MOST_CHUNKS_PER_SHARE 32

static uint64_t pack(uint32_t begin, uint32_t end) { return begin | (uint64_t)end << 32; }

void doppio_rt_divide(doppio_rt_job *job, int64_t grain) {
  uint32_t shift = 0;
  while (job->num_tasks >> shift > INT32_MAX)
    ++shift;
  uint32_t units = (uint32_t)((job->num_tasks - 1) >> shift) + 1;
  uint32_t num_shares = (uint32_t)job->num_shares;
  uint32_t quotient = units / num_shares, remainder = units % num_shares;
  uint32_t grain_units = (uint32_t)((grain - 1) >> shift) + 1;
  uint32_t fraction = quotient / MOST_CHUNKS_PER_SHARE;
  job->unit_shift = shift;
  job->least_chunk = fraction > grain_units ? fraction : grain_units;

  /* The first shares get the remainder, since the calling thread has a head start. */
  for (uint32_t i = 0, begin = 0; i < num_shares; ++i) {
    uint32_t end = begin + quotient + (i < remainder);
    atomic_store_explicit(&job->shares[i].range, pack(begin, end), memory_order_relaxed);
    begin = end;
  }
}

void doppio_rt_do_tasks(const doppio_rt_job *job, int64_t begin, int64_t end) {
  if (!job->backwards)
    job->kernel(job->arguments, begin, end);
  else
    for (; end > begin; --end)
      job->kernel(job->arguments, end - 1, end);
}

/* Takes and runs half of what is left of a share. Returns whether it left any. The exchange can be
 * relaxed, as it only decides who runs a task: starting and ending the job orders the data. */
static bool run_chunk(const doppio_rt_job *job, doppio_rt_share *share, bool from_front) {
  uint64_t range = atomic_load_explicit(&share->range, memory_order_relaxed), rest;
  uint32_t first, taken, left;
  do {
    uint32_t begin = (uint32_t)range, end = (uint32_t)(range >> 32);
    left = end - begin;
    if (left == 0)
      return false;
    taken = left / 2 >= job->least_chunk ? left / 2 : left;
    first = from_front ? begin : end - taken;
    rest = from_front ? pack(begin + taken, end) : pack(begin, end - taken);
  } while (!atomic_compare_exchange_weak_explicit(&share->range, &range, rest, memory_order_relaxed,
                                                  memory_order_relaxed));

  uint64_t end = (uint64_t)(first + taken) << job->unit_shift;
  doppio_rt_do_tasks(job, (int64_t)first << job->unit_shift,
                     end < (uint64_t)job->num_tasks ? (int64_t)end : job->num_tasks);
  return taken < left;
}

void doppio_rt_work(const doppio_rt_job *job, int32_t share) {
  for (int32_t visited = 0; visited < job->num_shares; ++visited) {
    while (run_chunk(job, &job->shares[share], (visited == 0) != job->backwards))
      continue;
    if (++share == job->num_shares)
      share = 0;
  }
}
