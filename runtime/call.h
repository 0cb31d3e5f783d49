/* Calls of an entry: from the caller's tensors to the frame that generated code expects. */

#ifndef DOPPIO_RUNTIME_CALL_H
#define DOPPIO_RUNTIME_CALL_H

#include "runtime/error.h"
#include "runtime/include/doppio.h"
#include "runtime/program.h"

#include <stdbool.h>

/* What the frame's `call` points to. */
typedef struct doppio_rt_call {
  doppio_instance *instance;
  const doppio_tensor *inputs;
  const doppio_tensor *results; /* null if all are held */
  doppio_error *error;
  const doppio_rt_entry *entry;
  size_t scratch_offset; /* in the arena */
  size_t arena_bytes, staging_bytes, held_bytes, held_late_bytes;
  size_t unavailable_bytes; /* what doppio_rt_reserve failed to give; the refusal names the node */
  int64_t asks_at_ms;       /* when `should_cancel` is due; 0 until a loop has started */
  /* Set by a function that generated code called, once it has written its cause to `error`. */
  doppio_status failure;
} doppio_rt_call;

/* What such a function returns. Generated code passes it on, and it is never shown. */
static inline const char *doppio_rt_refuse(doppio_rt_call *call, doppio_status failure) {
  call->failure = failure;
  return "";
}

static inline bool doppio_rt_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return a_bytes && b_bytes &&
         ((uintptr_t)a - (uintptr_t)b < b_bytes || (uintptr_t)b - (uintptr_t)a < a_bytes);
}

static inline doppio_status doppio_rt_fail_inside(const doppio_rt_tensor *result,
                                                  doppio_error *error) {
  return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                        "result '%s' points into the instance; pass null data to leave it there",
                        result->name);
}

static inline bool doppio_rt_data_decides(const doppio_rt_tensor *declared,
                                          const int64_t *planned_sizes) {
  for (int64_t axis = 0; axis < declared->rank; ++axis)
    if (planned_sizes[axis] < 0)
      return true;
  return false;
}

/* Binds the symbols of one of the entry's inputs. Fails if an earlier one has bound them otherwise.
 */
doppio_status doppio_rt_bind_sizes(const doppio_rt_call *call, const doppio_rt_tensor *input,
                                   const int64_t *sizes);

doppio_status doppio_rt_run(doppio_instance *instance, const char *entry,
                            const doppio_tensor *inputs, size_t num_inputs,
                            const doppio_tensor *results, size_t num_results, doppio_error *error);
doppio_status doppio_rt_get_result(doppio_instance *instance, size_t index,
                                   doppio_tensor *out_tensor, doppio_error *error);
doppio_status doppio_rt_get_result_sizes(doppio_instance *instance, const char *entry,
                                         const doppio_tensor *inputs, size_t num_inputs,
                                         size_t index, int32_t rank, int64_t *out_sizes,
                                         doppio_error *error);
doppio_status doppio_rt_get_arena_bytes(doppio_instance *instance, const char *entry,
                                        const doppio_tensor *inputs, size_t num_inputs,
                                        size_t *out_bytes, doppio_error *error);

#endif
