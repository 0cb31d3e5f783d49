#include "runtime/pool.h"

#include "runtime/float_mode.h"
#include "runtime/watch.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A worker's mailbox, which is also the futex that it and the caller sleep on.
 *
 *   the caller:  IDLE, ASLEEP -> OFFERED    OFFERED -> IDLE      WORKING -> AWAITED
 *   the worker:  IDLE -> ASLEEP             OFFERED -> WORKING   WORKING, AWAITED -> IDLE
 *
 * A worker reads its job only while WORKING. The caller takes back an offer that is still open when
 * the tasks run out, so it never waits for a thread that the system has not scheduled. */
enum { IDLE, ASLEEP, OFFERED, WORKING, AWAITED };

/* An idle worker stays awake across serial kernels and the gap between calls, but soon starts to
 * offer its CPU to any other thread that wants it. */
#define WORKER_YIELDS_AFTER_NS 30000
#define WORKER_SLEEPS_AFTER_NS 1000000

/* The caller does not yield: that could cost it a whole time slice, for a chunk that is about to
 * end. A sleeper runs again as soon as it is woken. */
#define CALLER_SLEEPS_AFTER_NS 200000

/* ---- Waiting --------------------------------------------------------------------------------- */

static void sleep_while(doppio_rt_worker *worker, uint32_t state) {
  syscall(SYS_futex, &worker->mailbox, FUTEX_WAIT_PRIVATE, state, NULL);
}

static void wake(doppio_rt_worker *worker) {
  syscall(SYS_futex, &worker->mailbox, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

static bool change(doppio_rt_worker *worker, uint32_t from, uint32_t to) {
  return atomic_compare_exchange_strong(&worker->mailbox, &from, to);
}

/* Watches the mailbox for a few microseconds. Returns whether it left `state`. */
static bool spin_while(doppio_rt_worker *worker, uint32_t state) {
  for (int i = 0; i < 128; ++i) {
    if (atomic_load_explicit(&worker->mailbox, memory_order_acquire) != state)
      return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* `yield` takes no time on most cores */
#endif
  }
  return false;
}

/* ---- Jobs ------------------------------------------------------------------------------------ */

/* May also return with no offer open. */
static void await_offer(doppio_rt_worker *worker) {
  if (spin_while(worker, IDLE))
    return;
  int64_t start = doppio_rt_now_ns();
  for (int64_t waited = 0; waited < WORKER_SLEEPS_AFTER_NS; waited = doppio_rt_now_ns() - start) {
    if (waited > WORKER_YIELDS_AFTER_NS)
      sched_yield();
    if (spin_while(worker, IDLE) || worker->stop)
      return;
  }
  if (change(worker, IDLE, ASLEEP))
    while (worker->mailbox == ASLEEP && !worker->stop)
      sleep_while(worker, ASLEEP);
}

static void *serve(void *argument) {
  doppio_rt_worker *worker = argument;
  pthread_setname_np(pthread_self(), "doppio");
  doppio_rt_enter_float_mode(doppio_rt_mode_of_kernels());
  while (!worker->stop) {
    await_offer(worker);
    if (!change(worker, OFFERED, WORKING))
      continue;
    doppio_rt_work(&worker->job, worker->share);
    if (atomic_exchange(&worker->mailbox, IDLE) == AWAITED)
      wake(worker);
  }
  return NULL;
}

static void await_end(doppio_rt_worker *worker) {
  if (spin_while(worker, WORKING))
    return;
  for (int64_t start = doppio_rt_now_ns(); doppio_rt_now_ns() - start < CALLER_SLEEPS_AFTER_NS;)
    if (spin_while(worker, WORKING))
      return;
  if (change(worker, WORKING, AWAITED))
    while (worker->mailbox == AWAITED)
      sleep_while(worker, AWAITED);
}

void doppio_rt_run_job(doppio_rt_pool *pool, const doppio_rt_job *job) {
  doppio_rt_worker *end = pool->workers + job->num_shares - 1;
  for (doppio_rt_worker *worker = pool->workers; worker != end; ++worker) {
    worker->job = *job;
    if (atomic_exchange(&worker->mailbox, OFFERED) == ASLEEP)
      wake(worker);
  }
  doppio_rt_work(job, 0);
  for (doppio_rt_worker *worker = pool->workers; worker != end; ++worker)
    if (worker->mailbox != OFFERED || !change(worker, OFFERED, IDLE))
      await_end(worker);
}

/* ---- Starting and stopping ------------------------------------------------------------------- */

/* Guards the list of pools that have started workers, `may_start`, and all starting and stopping.
 */
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static doppio_rt_pool *pools;
static bool may_start;

static void lock_pools(void) { pthread_mutex_lock(&pools_lock); }
static void unlock_pools(void) { pthread_mutex_unlock(&pools_lock); }

static bool start_worker(doppio_rt_pool *pool) {
  doppio_rt_worker *worker = &pool->workers[pool->num_started];
  *worker = (doppio_rt_worker){.mailbox = IDLE, .share = pool->num_started + 1};

  /* The application's signals belong on its own threads. Faults must still reach its handlers. */
  sigset_t blocked, before;
  sigfillset(&blocked);
  static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i)
    sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  bool started = pthread_create(&worker->thread, NULL, serve, worker) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

int32_t doppio_rt_start_workers(doppio_rt_pool *pool, int32_t count) {
  if (count > pool->capacity)
    count = pool->capacity;
  if (count <= pool->num_started)
    return count;
  lock_pools();
  if (!pool->listed) {
    pool->listed = true;
    pool->next = pools;
    pools = pool;
  }
  while (may_start && pool->num_started < count && start_worker(pool))
    ++pool->num_started;
  if (pool->num_started < count)
    count = pool->capacity = pool->num_started;
  unlock_pools();
  return count;
}

static void stop_workers(doppio_rt_pool *pool) {
  for (int32_t i = 0; i < pool->num_started; ++i) {
    pool->workers[i].stop = true;
    if (change(&pool->workers[i], ASLEEP, IDLE))
      wake(&pool->workers[i]);
  }
  for (int32_t i = 0; i < pool->num_started; ++i)
    pthread_join(pool->workers[i].thread, NULL);
  pool->num_started = 0;
}

void doppio_rt_destroy_pool(doppio_rt_pool *pool) {
  if (!pool->listed)
    return;
  lock_pools();
  stop_workers(pool);
  doppio_rt_pool **link = &pools;
  while (*link != pool)
    link = &(*link)->next;
  *link = pool->next;
  unlock_pools();
}

static void forget_workers_in_child(void) {
  for (doppio_rt_pool *pool = pools; pool; pool = pool->next)
    pool->num_started = 0;
  unlock_pools();
}

/* In a static link, a constructor of the application may call a model. */
__attribute__((constructor(101))) static void on_load(void) {
  may_start = pthread_atfork(lock_pools, unlock_pools, forget_workers_in_child) == 0;
}

/* Workers must not outlive their code, even if an instance was never destroyed. This also runs at
 * exit, when other threads may be inside calls; those go on alone, so nothing is freed here. */
__attribute__((destructor)) static void on_unload(void) {
  lock_pools();
  may_start = false;
  for (doppio_rt_pool *pool = pools; pool; pool = pool->next)
    stop_workers(pool);
  unlock_pools();
}
