#include "runtime/watch.h"

#include "runtime/float_mode.h"
#include "runtime/instance.h"

void doppio_rt_lap(void *opaque_watch, const char *label, int64_t flops) {
  int64_t end_ns = doppio_rt_now_ns();
  doppio_rt_watch *watch = opaque_watch;
  const doppio_instance *instance = watch->instance;
  doppio_step step = {sizeof step,     watch->depth, label, label + strlen(label) + 1,
                      watch->begin_ns, end_ns,       flops};
  doppio_rt_float_mode mode = doppio_rt_enter_float_mode(instance->threads.callers_mode);
  instance->observer(instance->observer_context, &step);
  doppio_rt_restore_float_mode(mode);
  /* The observer's time belongs to no step. */
  watch->begin_ns = doppio_rt_now_ns();
}
