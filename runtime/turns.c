/* Loops whose turns run at once. */

#include "runtime/threads.h"
#include "runtime/watch.h"

#include <stdatomic.h>

typedef struct turns {
  const doppio_rt_frame *frame;
  const char *(*body)(const doppio_rt_frame *);
  int64_t count, turn_symbol, num_symbols, scratch_bytes;
  atomic_int_fast64_t next;
  _Atomic(const char *) refusal;
} turns;

/* A task is a worker, which takes turns until none is left. */
static void work(void *opaque_turns, int64_t worker, int64_t end) {
  (void)end;
  turns *turns = opaque_turns;
  int64_t symbols[turns->num_symbols];
  doppio_rt_frame frame = *turns->frame;
  frame.symbols = memcpy(symbols, frame.symbols, sizeof symbols);
  frame.scratch = (char *)frame.scratch + worker * turns->scratch_bytes;
  doppio_rt_watch watch;
  const doppio_rt_watch *outer = frame.watch;
  if (outer)
    frame.watch = doppio_rt_start_watch(&watch, outer->instance, outer->depth + 1);
  for (;;) {
    int64_t turn = atomic_fetch_add_explicit(&turns->next, 1, memory_order_relaxed);
    if (turn >= turns->count)
      return;
    symbols[turns->turn_symbol] = turn;
    const char *refusal = turns->body(&frame);
    if (refusal) {
      atomic_store_explicit(&turns->refusal, refusal, memory_order_relaxed);
      return;
    }
  }
}

const char *doppio_rt_run_turns(const doppio_rt_frame *frame,
                                const char *(*body)(const doppio_rt_frame *), int64_t count,
                                int64_t turn_symbol, int64_t num_symbols, int64_t scratch_bytes) {
  int64_t threads = ((const doppio_rt_threads *)frame->threads)->count;
  /* Turns too few for half of the threads run one by one, and share out their kernels instead. */
  int64_t workers = count <= threads / 2 ? 1 : count < threads ? count : threads;
  turns turns = {frame, body, count, turn_symbol, num_symbols, scratch_bytes};
  doppio_rt_parallel(frame->threads, work, &turns, workers, 1);
  return atomic_load_explicit(&turns.refusal, memory_order_relaxed);
}
