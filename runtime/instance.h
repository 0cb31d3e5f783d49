/* An instance: all that calls write to. */

#ifndef DOPPIO_RUNTIME_INSTANCE_H
#define DOPPIO_RUNTIME_INSTANCE_H

#include "runtime/block.h"
#include "runtime/carried.h"
#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/footprint.h"
#include "runtime/threads.h"

#include <stdatomic.h>

/* Where generated code finds one input or result. */
typedef struct doppio_rt_place {
  enum { DOPPIO_RT_IN_PLACE, DOPPIO_RT_STAGED, DOPPIO_RT_HELD, DOPPIO_RT_HELD_LATE } kind;
  size_t bytes;
  size_t offset;     /* unless in place: into the instance's `staging`, `held` or `held_late` */
  size_t first_size; /* results: the index of the first size in `planned_sizes` and `held_sizes` */
  doppio_rt_span span; /* results: of the caller's buffer, if there is one */
} doppio_rt_place;

struct doppio_instance {
  const doppio_functions *functions; /* first, as the public header says */
  const doppio_rt_program *program;
  atomic_flag busy;
  atomic_int progress; /* see cancel.h */
  doppio_rt_allocator allocator;
  doppio_rt_device *device;
  doppio_rt_threads threads;
  doppio_all_reduce all_reduce;
  void *all_reduce_context;
  doppio_custom_operator custom_operator;
  void *custom_operator_context;
  doppio_observer observer;
  void *observer_context;
  doppio_should_cancel should_cancel;
  void *should_cancel_context;

  doppio_rt_block self;  /* this struct and the arrays below */
  doppio_rt_block slots; /* an array of blocks on the device */

  /* On the device. */
  doppio_rt_block state_memory;
  doppio_rt_block arena;
  doppio_rt_block staging;   /* dense copies of tensors that cannot be used in place */
  doppio_rt_block held;      /* results that were passed without a buffer */
  doppio_rt_block held_late; /* likewise, where data decides the size; it moves during a call */

  /* The entry whose results `result_places` and `results` describe; null after a failed call. */
  const doppio_rt_entry *last_entry;
  doppio_device held_device; /* where the caller finds those that are held */

  void **state; /* unless it is carried */
  doppio_rt_carried *carried;
  int64_t *carried_sizes, *carried_input_sizes; /* what those point into */

  /* Each array is long enough for any entry. */
  void **inputs;
  void **results;
  doppio_rt_place *input_places;
  doppio_rt_place *result_places;
  int64_t *symbols;
  int64_t *known_symbols; /* for the entry's `first_sizes` */
  int64_t *planned_sizes;
  /* The caller sees these two, and may pass them back in the tensors of the next call. */
  int64_t *held_sizes;
  int64_t *held_strides;
};

doppio_status doppio_rt_create_instance(const doppio_model *model,
                                        const doppio_instance_options *options,
                                        doppio_instance **out_instance, doppio_error *error);
void doppio_rt_destroy_instance(doppio_instance *instance);

/* Frees all of the blocks that are on the device. */
void doppio_rt_release_tensors(doppio_instance *instance);

doppio_status doppio_rt_get_working_bytes(doppio_instance *instance, size_t *out_bytes,
                                          doppio_error *error);

/* Every public function on an instance does its work between these two, so that sharing one between
 * threads by mistake is an error rather than corrupt memory. */
static inline doppio_status doppio_rt_enter(doppio_instance *instance, doppio_error *error) {
  if (atomic_flag_test_and_set_explicit(&instance->busy, memory_order_acquire))
    return doppio_rt_fail(error, DOPPIO_BUSY,
                          "another call is using the instance; give each thread its own");
  return DOPPIO_OK;
}

static inline doppio_status doppio_rt_leave(doppio_instance *instance, doppio_status status) {
  atomic_flag_clear_explicit(&instance->busy, memory_order_release);
  return status;
}

#endif
