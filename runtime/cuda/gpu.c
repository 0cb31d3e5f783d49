#include "runtime/cuda/gpu.h"

#include "runtime/cuda/all_reduce.h"
#include "runtime/cuda/commands.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/tensors.h"

#include <inttypes.h>
#include <stdarg.h>

const int32_t doppio_rt_device_type = DOPPIO_DEVICE_CUDA;

/* ---- Failures -------------------------------------------------------------------------------- */

bool doppio_rt_gpu_fails(doppio_rt_gpu *gpu, doppio_status status, const char *format, ...) {
  if (gpu->failure)
    return false;
  gpu->failure = status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(gpu->cause.message, sizeof gpu->cause.message, format, arguments);
  va_end(arguments);
  return false;
}

const char *doppio_rt_name_result(const doppio_rt_gpu *gpu, CUresult result) {
  const char *name = NULL;
  gpu->driver.cuGetErrorName(result, &name);
  return name ? name : "an unknown error";
}

bool doppio_rt_check(doppio_rt_gpu *gpu, const char *function, CUresult result) {
  if (result == CUDA_SUCCESS)
    return true;
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return doppio_rt_gpu_fails(gpu, DOPPIO_OUT_OF_MEMORY, "GPU %d is out of memory (%s)", gpu->id,
                               function);
  return doppio_rt_gpu_fails(gpu, DOPPIO_DEVICE_FAILED, "%s failed on GPU %d with %s (%d)",
                             function, gpu->id, doppio_rt_name_result(gpu, result), (int)result);
}

static doppio_status report(const doppio_rt_gpu *gpu, doppio_status status, doppio_error *error) {
  if (gpu->failure)
    return doppio_rt_fail(error, gpu->failure, "%s", gpu->cause.message);
  if (status == DOPPIO_OUT_OF_MEMORY && gpu->lacked_memory)
    doppio_rt_append(error, "; GPU %d is out of memory", gpu->id);
  return status;
}

/* ---- The thread ------------------------------------------------------------------------------ */

/* In the default mode, allocating or waiting here would end a capture on any other thread. */
static bool borrow_thread(doppio_rt_gpu *gpu) {
  gpu->failure = DOPPIO_OK;
  gpu->lacked_memory = false;
  if (!DOPPIO_RT_DRIVE(gpu, cuCtxPushCurrent_v2, gpu->context))
    return false;
  gpu->callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  gpu->driver.cuThreadExchangeStreamCaptureMode(&gpu->callers_mode);
  return true;
}

static void return_thread(doppio_rt_gpu *gpu) {
  CUcontext popped;
  gpu->driver.cuThreadExchangeStreamCaptureMode(&gpu->callers_mode);
  gpu->driver.cuCtxPopCurrent_v2(&popped);
}

doppio_status doppio_rt_enter_device(doppio_instance *instance, doppio_error *error) {
  DOPPIO_RT_TRY(doppio_rt_enter(instance, error));
  doppio_rt_gpu *gpu = instance->device;
  if (borrow_thread(gpu)) {
    if (doppio_rt_start_work(gpu))
      return DOPPIO_OK;
    return_thread(gpu);
  }
  return doppio_rt_leave(instance, report(gpu, DOPPIO_OK, error));
}

doppio_status doppio_rt_leave_device(doppio_instance *instance, doppio_status status,
                                     doppio_error *error) {
  doppio_rt_gpu *gpu = instance->device;
  doppio_rt_end_work(gpu);
  return_thread(gpu);
  return doppio_rt_leave(instance, report(gpu, status, error));
}

/* ---- Opening and closing --------------------------------------------------------------------- */

static bool choose_gpu(doppio_rt_gpu *gpu, int64_t id) {
  CUresult result = gpu->driver.cuInit(0);
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE)
    return doppio_rt_gpu_fails(gpu, DOPPIO_UNSUPPORTED, "the NVIDIA driver cannot start: %s (%d)",
                               doppio_rt_name_result(gpu, result), (int)result);
  int count = 0;
  if (result == CUDA_SUCCESS && !DOPPIO_RT_DRIVE(gpu, cuDeviceGetCount, &count))
    return false;
  if (count == 0)
    return doppio_rt_gpu_fails(gpu, DOPPIO_UNSUPPORTED,
                               "the model runs on an NVIDIA GPU, but the driver finds none; check "
                               "CUDA_VISIBLE_DEVICES, or compile with --target cpu");
  if (id < 0 || id >= count)
    return doppio_rt_gpu_fails(gpu, DOPPIO_INVALID_ARGUMENT,
                               "there is no GPU %" PRId64 "; the driver finds %d, numbered from 0",
                               id, count);
  gpu->id = (int)id;
  return DOPPIO_RT_DRIVE(gpu, cuDeviceGet, &gpu->handle, gpu->id);
}

static bool check_capability(doppio_rt_gpu *gpu) {
  int major, minor;
  if (!DOPPIO_RT_DRIVE(gpu, cuDeviceGetAttribute, &major,
                       CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu->handle) ||
      !DOPPIO_RT_DRIVE(gpu, cuDeviceGetAttribute, &minor,
                       CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu->handle))
    return false;
  gpu->capability = 10 * major + minor;
  int64_t least = doppio_rt_this_device_code.capability;
  return gpu->capability >= least ||
         doppio_rt_gpu_fails(gpu, DOPPIO_UNSUPPORTED,
                             "GPU %d is too old: it is sm_%d, but the model was compiled for "
                             "sm_%" PRId64 " or later; recompile it with --gpu sm_%d",
                             gpu->id, gpu->capability, least, gpu->capability);
}

static bool retain_context(doppio_rt_gpu *gpu) {
  CUcontext context;
  if (!DOPPIO_RT_DRIVE(gpu, cuDevicePrimaryCtxRetain, &context, gpu->handle))
    return false;
  gpu->context = context;
  return true;
}

doppio_status doppio_rt_open_device(doppio_instance *instance,
                                    const doppio_instance_options *options, doppio_error *error) {
  if (options->observer)
    return doppio_rt_fail(error, DOPPIO_UNSUPPORTED,
                          "a CUDA library cannot time its kernels; run it under 'nsys profile'");
  if (options->all_reduce && options->nccl_communicator)
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "both all_reduce and nccl_communicator are set; choose one");
  doppio_rt_block self = {0};
  size_t bytes = sizeof(doppio_rt_gpu) + (size_t)instance->program->num_entries * sizeof(int64_t);
  if (!doppio_rt_make_room(&self, bytes, &instance->allocator))
    return doppio_rt_fail(error, DOPPIO_OUT_OF_MEMORY, "cannot allocate the instance");
  doppio_rt_gpu *gpu = instance->device = memset(self.data, 0, self.capacity);
  gpu->self = self;
  gpu->allocator = &instance->allocator;
  gpu->num_entries = instance->program->num_entries;

  DOPPIO_RT_TRY(doppio_rt_open_driver(&gpu->driver, error));
  if (choose_gpu(gpu, options->device_id) && check_capability(gpu) && retain_context(gpu) &&
      borrow_thread(gpu)) {
    if (doppio_rt_open_stream(gpu, options->cuda_stream) &&
        doppio_rt_take_communicator(gpu, options->nccl_communicator) &&
        doppio_rt_prepare_copies(gpu))
      doppio_rt_acquire_module(gpu);
    return_thread(gpu);
  }
  return report(gpu, DOPPIO_OK, error);
}

/* Nothing here can be reported. After a fault of the GPU, or a fork, every step of the driver's
 * fails. */
static void release_all(doppio_instance *instance, doppio_rt_gpu *gpu) {
  bool borrowed = borrow_thread(gpu);
  doppio_rt_settle(gpu);
  doppio_rt_close_graphs(gpu);
  doppio_rt_release_tensors(instance);
  doppio_rt_close_products(gpu);
  doppio_rt_release_pinned(&gpu->dense, gpu);
  doppio_rt_release_pinned(&gpu->held, gpu);
  doppio_rt_release_pinned(&gpu->sums, gpu);
  doppio_rt_release_module(gpu);
  doppio_rt_close_stream(gpu);
  if (borrowed)
    return_thread(gpu);
  gpu->driver.cuDevicePrimaryCtxRelease_v2(gpu->handle);
}

void doppio_rt_close_device(doppio_instance *instance) {
  doppio_rt_gpu *gpu = instance->device;
  if (!gpu)
    return;
  if (gpu->context)
    release_all(instance, gpu);
  doppio_rt_block self = gpu->self;
  doppio_rt_release(&self, &instance->allocator);
}
