/* The CPU as a device: its memory is the host's, and all is done on return. */

#include "runtime/device.h"

#include "runtime/all_reduce.h"
#include "runtime/instance.h"
#include "runtime/tensor.h"

#include <sys/mman.h>

/* All that the CPU needs of an instance is its allocator, so the device points to that. */
static const doppio_rt_allocator *allocator_of(const doppio_rt_device *device) {
  return (const doppio_rt_allocator *)device;
}

const int32_t doppio_rt_device_type = DOPPIO_DEVICE_CPU;

/* The system then reads the file in huge pages, and maps each with one fault. Where the weights are
 * not aligned to them, that would take more faults than before. */
static void ask_for_huge_pages(const doppio_rt_program *program) {
  size_t bytes = (size_t)program->weight_bytes / DOPPIO_RT_HUGE_PAGE * DOPPIO_RT_HUGE_PAGE;
  size_t cold = (size_t)program->cold_bytes / DOPPIO_RT_HUGE_PAGE * DOPPIO_RT_HUGE_PAGE;
  if (bytes > cold && (uintptr_t)program->weights % DOPPIO_RT_HUGE_PAGE == 0)
    madvise((char *)program->weights + cold, bytes - cold, MADV_HUGEPAGE);
}

doppio_status doppio_rt_open_device(doppio_instance *instance,
                                    const doppio_instance_options *options, doppio_error *error) {
  if (options->device_id || options->cuda_stream || options->nccl_communicator)
    return doppio_rt_fail(error, DOPPIO_UNSUPPORTED,
                          "an option for a GPU is set; compile with --target cuda");
  instance->device = (doppio_rt_device *)&instance->allocator;
  ask_for_huge_pages(instance->program);
  return DOPPIO_OK;
}

void doppio_rt_close_device(doppio_instance *instance) {
  if (instance->device)
    doppio_rt_release_tensors(instance);
}

doppio_status doppio_rt_enter_device(doppio_instance *instance, doppio_error *error) {
  return doppio_rt_enter(instance, error);
}

doppio_status doppio_rt_leave_device(doppio_instance *instance, doppio_status status,
                                     doppio_error *error) {
  return doppio_rt_leave(instance, status);
}

void doppio_rt_release_on(doppio_rt_block *block, doppio_rt_device *device) {
  doppio_rt_release(block, allocator_of(device));
}

bool doppio_rt_grow_on(doppio_rt_block *block, size_t bytes, doppio_rt_device *device) {
  return doppio_rt_grow(block, bytes, allocator_of(device));
}

bool doppio_rt_extend_on(doppio_rt_block *block, size_t bytes, doppio_rt_device *device) {
  return doppio_rt_extend(block, bytes, allocator_of(device));
}

void doppio_rt_zero_on(void *to, size_t bytes, doppio_rt_device *device) {
  if (bytes)
    memset(to, 0, bytes);
}

void doppio_rt_copy_on(void *to, const void *from, size_t bytes, doppio_rt_device *device) {
  if (bytes)
    memcpy(to, from, bytes);
}

doppio_status doppio_rt_wait_on(doppio_rt_device *device) { return DOPPIO_OK; }

doppio_status doppio_rt_check_device_tensor(const char *role, const doppio_rt_tensor *declared,
                                            const doppio_tensor *given, doppio_error *error,
                                            doppio_rt_device *device) {
  return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                        "%s '%s' is on a device of type %d, but must be on the CPU (type 1)", role,
                        declared->name, given->device.device_type);
}

bool doppio_rt_copy_in(const doppio_tensor *source, char *dense, doppio_rt_device *device) {
  doppio_rt_copy_to_dense(source, dense);
  return true;
}

bool doppio_rt_copy_out(const doppio_tensor *destination, char *dense, doppio_rt_device *device) {
  doppio_rt_copy_from_dense(destination, dense);
  return true;
}

doppio_status doppio_rt_start_call(const doppio_rt_call *call) { return DOPPIO_OK; }

doppio_status doppio_rt_expect_held_results(const doppio_rt_call *call) { return DOPPIO_OK; }

doppio_status doppio_rt_finish_call(const doppio_rt_call *call) { return DOPPIO_OK; }

const char *doppio_rt_all_reduce(void *call, void *data, int64_t count, int64_t bits) {
  return doppio_rt_all_reduce_on_host(call, data, count, bits);
}
