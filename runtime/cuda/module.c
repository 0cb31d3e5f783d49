#include "runtime/cuda/module.h"

#include "runtime/cuda/commands.h"
#include "runtime/cuda/gpu.h"

#include <pthread.h>

static const doppio_rt_device_code *const code = &doppio_rt_this_device_code;

/* A module can outlive the instance that loads it, and so that instance's allocator. */
static const doppio_rt_allocator shared;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static doppio_rt_module *modules;

static bool fail_old_driver(doppio_rt_gpu *gpu) {
  const char *directive = strstr(code->ptx, ".version ");
  const char *version = directive ? directive + strlen(".version ") : "";
  return doppio_rt_gpu_fails(
      gpu, DOPPIO_UNSUPPORTED,
      "the NVIDIA driver is too old: it supports CUDA %d.%d, which cannot load the model's PTX "
      "%.*s; update it, or recompile for an older --gpu",
      gpu->driver.version / 1000, gpu->driver.version % 1000 / 10,
      (int)strspn(version, "0123456789."), version);
}

/* The driver compiles the PTX, or finds it in its cache. */
static bool load_code(doppio_rt_gpu *gpu, doppio_rt_module *module) {
  char log[768] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, doppio_rt_pointer(sizeof log - 1)};
  CUmodule handle;
  CUresult result = gpu->driver.cuModuleLoadDataEx(&handle, code->ptx, 2, options, values);
  if (result == CUDA_SUCCESS) {
    module->handle = handle;
    return true;
  }
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    return fail_old_driver(gpu);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return doppio_rt_check(gpu, "cuModuleLoadDataEx", result);
  for (char *at = log; *at; ++at)
    if (*at == '\n')
      *at = ' ';
  return doppio_rt_gpu_fails(gpu, DOPPIO_UNSUPPORTED,
                             "the NVIDIA driver cannot load the model's kernels on GPU %d: %s%s%s",
                             gpu->id, doppio_rt_name_result(gpu, result), *log ? ": " : "", log);
}

static bool load_kernels(doppio_rt_gpu *gpu, doppio_rt_module *module) {
  if (code->num_kernels == 0)
    return true;
  bool loaded = load_code(gpu, module);
  for (int64_t i = 0; loaded && i < code->num_kernels; ++i)
    loaded = DOPPIO_RT_DRIVE(gpu, cuModuleGetFunction, &module->kernels[i], module->handle,
                             code->kernel_names[i]);
  return loaded;
}

/* It waits, since other instances read them in other streams. */
static bool load_weights(doppio_rt_gpu *gpu, doppio_rt_module *module) {
  const doppio_rt_program *program = &doppio_rt_this_program;
  size_t bytes = (size_t)program->weight_bytes;
  if (!doppio_rt_make_room_on(&module->weights, bytes, gpu))
    return doppio_rt_gpu_fails(gpu, DOPPIO_OUT_OF_MEMORY,
                               "cannot allocate %zu bytes for the weights; GPU %d is out of memory",
                               bytes, gpu->id);
  return doppio_rt_upload(gpu, module->weights.data, program->weights, bytes) &&
         doppio_rt_wait(gpu);
}

static void unload(doppio_rt_gpu *gpu, doppio_rt_module *module) {
  doppio_rt_release_on(&module->weights, gpu);
  if (module->handle)
    gpu->driver.cuModuleUnload(module->handle);
  doppio_rt_block self = module->self;
  doppio_rt_release(&self, &shared);
}

static doppio_rt_module *load(doppio_rt_gpu *gpu) {
  doppio_rt_block self = {0};
  if (!doppio_rt_make_room(
          &self, sizeof(doppio_rt_module) + (size_t)code->num_kernels * sizeof(CUfunction),
          &shared)) {
    doppio_rt_gpu_fails(gpu, DOPPIO_OUT_OF_MEMORY, "cannot allocate the instance");
    return NULL;
  }
  doppio_rt_module *module = (doppio_rt_module *)self.data;
  *module = (doppio_rt_module){.self = self, .next = modules, .gpu_id = gpu->id};
  if (load_kernels(gpu, module) && load_weights(gpu, module))
    return modules = module;
  unload(gpu, module);
  return NULL;
}

/* What points to the GPU's module, or else the end of the list. */
static doppio_rt_module **find_link(const doppio_rt_gpu *gpu) {
  doppio_rt_module **link = &modules;
  while (*link && (*link)->gpu_id != gpu->id)
    link = &(*link)->next;
  return link;
}

void doppio_rt_acquire_module(doppio_rt_gpu *gpu) {
  pthread_mutex_lock(&lock);
  doppio_rt_module *found = *find_link(gpu);
  gpu->module = found ? found : load(gpu);
  if (gpu->module)
    ++gpu->module->num_users;
  pthread_mutex_unlock(&lock);
}

void doppio_rt_release_module(doppio_rt_gpu *gpu) {
  if (!gpu->module)
    return;
  pthread_mutex_lock(&lock);
  if (--gpu->module->num_users == 0) {
    *find_link(gpu) = gpu->module->next;
    unload(gpu, gpu->module);
  }
  pthread_mutex_unlock(&lock);
}

void *doppio_rt_device_weights(void *call) { return doppio_rt_gpu_of(call)->module->weights.data; }
