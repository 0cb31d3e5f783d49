#include "runtime/cancel.h"

#include "runtime/float_mode.h"
#include "runtime/instance.h"

#include <time.h>

#define ASKS_EVERY_MS 100

_Static_assert(ATOMIC_INT_LOCK_FREE == 2, "a signal handler may cancel");

doppio_status doppio_rt_cancel(doppio_instance *instance, doppio_error *error) {
  int found = DOPPIO_RT_RUNNING;
  atomic_compare_exchange_strong(&instance->progress, &found, DOPPIO_RT_CANCELLED);
  /* doppio_rt_fail formats, which a signal handler may not. */
  return found == DOPPIO_RT_IDLE
             ? doppio_private_fail(DOPPIO_NOT_FOUND, "no call is running", error)
             : DOPPIO_OK;
}

/* A turn can take nanoseconds, and the exact clock would take longer. */
static int64_t coarse_now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static bool application_cancels(doppio_rt_call *call) {
  const doppio_instance *instance = call->instance;
  int64_t now = coarse_now_ms();
  if (now < call->asks_at_ms)
    return false;
  bool is_first_turn = call->asks_at_ms == 0;
  call->asks_at_ms = now + ASKS_EVERY_MS;
  if (is_first_turn)
    return false;
  doppio_rt_float_mode mode = doppio_rt_enter_float_mode(instance->threads.callers_mode);
  bool cancels = instance->should_cancel(instance->should_cancel_context);
  doppio_rt_restore_float_mode(mode);
  return cancels;
}

const char *doppio_rt_start_turn(void *opaque_call) {
  doppio_rt_call *call = opaque_call;
  doppio_instance *instance = call->instance;
  if (atomic_load_explicit(&instance->progress, memory_order_relaxed) == DOPPIO_RT_CANCELLED ||
      (instance->should_cancel && application_cancels(call)))
    return doppio_rt_refuse(
        call, doppio_rt_fail(call->error, DOPPIO_CANCELLED, "the call was cancelled"));
  return NULL;
}
