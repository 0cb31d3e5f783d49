#include "runtime/threads.h"

#include "runtime/cpu_count.h"

#define MAX_THREADS 1024

_Static_assert(DOPPIO_RT_ALIGNMENT % DOPPIO_RT_CACHE_LINE == 0, "blocks hold shares and workers");

bool doppio_rt_init_threads(doppio_rt_threads *threads, const doppio_instance_options *options,
                            const doppio_rt_allocator *allocator) {
  int32_t count = options->num_threads ? options->num_threads : doppio_rt_usable_cpus();
  if (count > MAX_THREADS)
    count = MAX_THREADS;
  *threads = (doppio_rt_threads){.count = count,
                                 .parallel_for = options->parallel_for,
                                 .parallel_for_context = options->parallel_for_context};
  int32_t num_workers = options->parallel_for ? 0 : count - 1;
  size_t share_bytes = (size_t)count * sizeof(doppio_rt_share);
  if (!doppio_rt_make_room(&threads->memory,
                           share_bytes + (size_t)num_workers * sizeof(doppio_rt_worker), allocator))
    return false;
  threads->pool.workers = (doppio_rt_worker *)(threads->memory.data + share_bytes);
  threads->pool.capacity = num_workers;
  return true;
}

void doppio_rt_destroy_threads(doppio_rt_threads *threads, const doppio_rt_allocator *allocator) {
  doppio_rt_destroy_pool(&threads->pool);
  doppio_rt_release(&threads->memory, allocator);
}

static void work_on_application_thread(void *job, int32_t share) {
  doppio_rt_float_mode mode = doppio_rt_enter_float_mode(doppio_rt_mode_of_kernels());
  doppio_rt_work(job, share);
  doppio_rt_restore_float_mode(mode);
}

static void run_on_application_threads(const doppio_rt_threads *threads, doppio_rt_job *job) {
  doppio_rt_float_mode mode = doppio_rt_enter_float_mode(threads->callers_mode);
  threads->parallel_for(threads->parallel_for_context, work_on_application_thread, job,
                        job->num_shares);
  doppio_rt_restore_float_mode(mode);
}

/* A kernel that is called from another's task stays on that task's thread. */
static int32_t count_shares(doppio_rt_threads *threads, int64_t count, int64_t grain) {
  if (threads->count == 1 || count / 2 < grain || threads->in_job)
    return 1;
  int32_t wanted = count / grain < threads->count ? (int32_t)(count / grain) : threads->count;
  return threads->parallel_for ? wanted : 1 + doppio_rt_start_workers(&threads->pool, wanted - 1);
}

void doppio_rt_parallel(void *threads, doppio_rt_kernel kernel, void *arguments, int64_t count,
                        int64_t grain) {
  doppio_rt_parallel_directed(threads, kernel, arguments, count, grain, 0);
}

void doppio_rt_parallel_directed(void *opaque_threads, doppio_rt_kernel kernel, void *arguments,
                                 int64_t count, int64_t grain, int64_t backwards) {
  if (count <= 0)
    return;
  doppio_rt_threads *threads = opaque_threads;
  int32_t num_shares = count_shares(threads, count, grain);
  doppio_rt_job job = {kernel,     arguments,     count, (doppio_rt_share *)threads->memory.data,
                       num_shares, backwards != 0};
  if (num_shares == 1) {
    doppio_rt_do_tasks(&job, 0, count);
    return;
  }

  doppio_rt_divide(&job, grain);
  threads->in_job = true;
  if (threads->parallel_for)
    run_on_application_threads(threads, &job);
  else
    doppio_rt_run_job(&threads->pool, &job);
  threads->in_job = false;
}
