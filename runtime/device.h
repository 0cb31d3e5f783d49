/* Where an instance keeps its tensors and runs its kernels. A library is linked with one
 * implementation: cpu_device.c, or the files in cuda/.
 *
 * Operations take effect in order, but maybe after they return. Once one has failed the others do
 * nothing, and doppio_rt_leave_device reports that failure in place of any later one. */

#ifndef DOPPIO_RUNTIME_DEVICE_H
#define DOPPIO_RUNTIME_DEVICE_H

#include "runtime/block.h"
#include "runtime/call.h"

/* What an instance holds of its device. */
typedef struct doppio_rt_device doppio_rt_device;

#pragma GCC visibility push(hidden)

/* DLPack's. */
extern const int32_t doppio_rt_device_type;

#pragma GCC visibility pop

/* Whether kernels and the caller can reach each other's memory. */
static inline bool doppio_rt_device_is_host(void) {
  return doppio_rt_device_type == DOPPIO_DEVICE_CPU;
}

/* The device must be closed even if this fails. */
doppio_status doppio_rt_open_device(doppio_instance *instance,
                                    const doppio_instance_options *options, doppio_error *error);

/* Calls doppio_rt_release_tensors while it still can. */
void doppio_rt_close_device(doppio_instance *instance);

/* doppio_rt_enter and doppio_rt_leave, for a function that uses any of what follows. The host's
 * memory that was copied from must last until it has left. */
doppio_status doppio_rt_enter_device(doppio_instance *instance, doppio_error *error);
doppio_status doppio_rt_leave_device(doppio_instance *instance, doppio_status status,
                                     doppio_error *error);

/* ---- Memory, as in block.h ------------------------------------------------------------------- */

void doppio_rt_release_on(doppio_rt_block *block, doppio_rt_device *device);
bool doppio_rt_grow_on(doppio_rt_block *block, size_t bytes, doppio_rt_device *device);
bool doppio_rt_extend_on(doppio_rt_block *block, size_t bytes, doppio_rt_device *device);

static inline bool doppio_rt_make_room_on(doppio_rt_block *block, size_t bytes,
                                          doppio_rt_device *device) {
  return bytes <= block->capacity || doppio_rt_grow_on(block, bytes, device);
}

/* `bytes` may be 0, and the addresses then null. */
void doppio_rt_zero_on(void *to, size_t bytes, doppio_rt_device *device);
void doppio_rt_copy_on(void *to, const void *from, size_t bytes, doppio_rt_device *device);

/* Returns when all operations are done, with the first failure. */
doppio_status doppio_rt_wait_on(doppio_rt_device *device);

/* ---- The caller's tensors -------------------------------------------------------------------- */

/* Checks one that is not in the host's memory. */
doppio_status doppio_rt_check_device_tensor(const char *role, const doppio_rt_tensor *declared,
                                            const doppio_tensor *given, doppio_error *error,
                                            doppio_rt_device *device);

/* Copy one that was checked, with its axes in any order, to or from the device. A destination on
 * the host is complete on return. False after a failure. */
bool doppio_rt_copy_in(const doppio_tensor *source, char *dense, doppio_rt_device *device);
bool doppio_rt_copy_out(const doppio_tensor *destination, char *dense, doppio_rt_device *device);

/* ---- Calls ----------------------------------------------------------------------------------- */

/* Follows the copies of the inputs, which may be the last call's results, and precedes the entry.
 */
doppio_status doppio_rt_start_call(const doppio_rt_call *call);

/* Prepares to hand over a result that is held late, since that may not fail once state is written.
 */
doppio_status doppio_rt_expect_held_results(const doppio_rt_call *call);

/* Ends a call whose entry has succeeded, and points the instance's `results` to where the caller
 * finds the held ones. */
doppio_status doppio_rt_finish_call(const doppio_rt_call *call);

#endif
