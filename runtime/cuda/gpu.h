/* What an instance holds of its GPU. */

#ifndef DOPPIO_RUNTIME_CUDA_GPU_H
#define DOPPIO_RUNTIME_CUDA_GPU_H

#include "runtime/cuda/graphs.h"
#include "runtime/cuda/libraries.h"
#include "runtime/cuda/module.h"
#include "runtime/cuda/products.h"
#include "runtime/cuda/stream.h"
#include "runtime/instance.h"

struct doppio_rt_device {
  doppio_rt_block self;                 /* this struct and the array at its end */
  const doppio_rt_allocator *allocator; /* the instance's */
  doppio_rt_driver driver;
  int id, capability;
  CUdevice handle;
  CUcontext context;                /* the primary one, or null */
  CUstreamCaptureMode callers_mode; /* to give back on leaving */
  doppio_rt_module *module;
  doppio_rt_stream stream;
  doppio_rt_graphs graphs;
  doppio_rt_products products;
  doppio_rt_nccl nccl;
  void *communicator;

  /* Page-locked. */
  doppio_rt_block dense; /* pieces of strided tensors, on their way */
  doppio_rt_block held;  /* the results that are held on the host */
  doppio_rt_block sums;  /* for the application's all-reduce */

  /* The first failure since entering. */
  doppio_status failure;
  doppio_error cause;
  bool lacked_memory; /* on the GPU, at the last allocation */

  int64_t num_entries;
  int64_t calls[]; /* for each entry: how often it has succeeded since graphs were last forgotten */
};

typedef doppio_rt_device doppio_rt_gpu;

static inline doppio_rt_gpu *doppio_rt_gpu_of(const doppio_rt_call *call) {
  return call->instance->device;
}

/* The driver has integers for the addresses on a GPU, and pointers for the values of options. */
static inline CUdeviceptr doppio_rt_address(const void *pointer) { return (uintptr_t)pointer; }

static inline void *doppio_rt_pointer(CUdeviceptr address) {
  return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Records a failure, unless one came before. Returns false. */
__attribute__((cold, format(printf, 3, 4))) bool
doppio_rt_gpu_fails(doppio_rt_gpu *gpu, doppio_status status, const char *format, ...);

const char *doppio_rt_name_result(const doppio_rt_gpu *gpu, CUresult result);

/* Whether the driver's function has succeeded. If not, records the failure. */
bool doppio_rt_check(doppio_rt_gpu *gpu, const char *function, CUresult result);

/* Calls the driver unless something has failed, and says whether all is still well. */
#define DOPPIO_RT_DRIVE(gpu, function, ...)                                                        \
  (!(gpu)->failure && doppio_rt_check(gpu, #function, (gpu)->driver.function(__VA_ARGS__)))

#endif
