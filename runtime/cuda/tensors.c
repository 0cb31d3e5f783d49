#include "runtime/cuda/tensors.h"

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/memory.h"
#include "runtime/tensor.h"

enum { DEVICE_MANAGED = 13 /* DLPack's */, PIECE_BYTES = 1 << 20 };

bool doppio_rt_prepare_copies(doppio_rt_gpu *gpu) {
  return doppio_rt_make_pinned_room(&gpu->dense, PIECE_BYTES, "the instance", gpu);
}

/* ---- Checks ---------------------------------------------------------------------------------- */

static bool is_on_gpu(const doppio_rt_gpu *gpu, CUdeviceptr address) {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      CU_POINTER_ATTRIBUTE_IS_MANAGED};
  unsigned type = 0, managed = 0;
  int id = -1;
  void *values[] = {&type, &id, &managed};
  return gpu->driver.cuPointerGetAttributes(3, attributes, values, address) == CUDA_SUCCESS &&
         (managed || (type == CU_MEMORYTYPE_DEVICE && id == gpu->id));
}

doppio_status doppio_rt_check_device_tensor(const char *role, const doppio_rt_tensor *declared,
                                            const doppio_tensor *given, doppio_error *error,
                                            doppio_rt_gpu *gpu) {
  doppio_device where = given->device;
  if (where.device_type != DOPPIO_DEVICE_CUDA && where.device_type != DEVICE_MANAGED)
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "%s '%s' is on a device of type %d, but must be on the CPU (type %d) or "
                          "an NVIDIA GPU (type %d)",
                          role, declared->name, where.device_type, DOPPIO_DEVICE_CPU,
                          DOPPIO_DEVICE_CUDA);
  if (where.device_type == DOPPIO_DEVICE_CUDA && where.device_id != gpu->id)
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "%s '%s' is on GPU %d, but the instance is on GPU %d", role,
                          declared->name, where.device_id, gpu->id);
  size_t bytes = doppio_rt_dense_bytes(declared, given->shape);
  if (bytes == 0)
    return DOPPIO_OK;
  if (!doppio_rt_is_dense(given))
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "%s '%s' is on the GPU, so it must be dense and row-major; make it "
                          "contiguous",
                          role, declared->name);
  /* A result is copied after the state is written, which is too late for the driver to object. */
  CUdeviceptr first = doppio_rt_address(doppio_rt_first_element(given));
  if (bytes > PTRDIFF_MAX || !is_on_gpu(gpu, first) || !is_on_gpu(gpu, first + bytes - 1))
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "%s '%s' says that it is on the GPU, but its %zu bytes are not all in "
                          "the memory of GPU %d",
                          role, declared->name, bytes, gpu->id);
  return DOPPIO_OK;
}

/* ---- Copies ---------------------------------------------------------------------------------- */

static size_t bytes_of(const doppio_tensor *tensor) {
  doppio_rt_tensor type = {.type_bits = tensor->dtype.bits, .rank = tensor->ndim};
  return doppio_rt_dense_bytes(&type, tensor->shape);
}

static bool copy_host_tensor(doppio_rt_gpu *gpu, const doppio_tensor *tensor, char *dense, bool in);

static bool copy_halves(doppio_rt_gpu *gpu, const doppio_tensor *tensor, char *dense, bool in) {
  int64_t shape[tensor->ndim];
  doppio_tensor half = *tensor;
  half.shape = memcpy(shape, tensor->shape, sizeof shape);
  int32_t axis = 0;
  while (shape[axis] == 1)
    ++axis;
  shape[axis] /= 2;
  if (!copy_host_tensor(gpu, &half, dense, in))
    return false;
  dense += bytes_of(&half);
  half.data = (char *)half.data + shape[axis] * half.strides[axis] * (half.dtype.bits / 8);
  shape[axis] = tensor->shape[axis] - shape[axis];
  return copy_host_tensor(gpu, &half, dense, in);
}

/* A strided tensor goes through the host's `dense`, in pieces that fit. */
static bool copy_host_tensor(doppio_rt_gpu *gpu, const doppio_tensor *tensor, char *dense,
                             bool in) {
  size_t bytes = bytes_of(tensor);
  char *first = doppio_rt_first_element(tensor), *piece = gpu->dense.data;
  if (bytes == 0 || doppio_rt_is_dense(tensor))
    return in ? doppio_rt_upload(gpu, dense, first, bytes)
              : doppio_rt_download(gpu, first, dense, bytes) && doppio_rt_wait(gpu);
  if (bytes > PIECE_BYTES)
    return copy_halves(gpu, tensor, dense, in);
  if (in) {
    /* The last piece may be on its way, or work of the caller's may still write the tensor. */
    if (!doppio_rt_wait(gpu))
      return false;
    doppio_rt_copy_to_dense(tensor, piece);
    return doppio_rt_upload(gpu, dense, piece, bytes);
  }
  if (!doppio_rt_download(gpu, piece, dense, bytes) || !doppio_rt_wait(gpu))
    return false;
  doppio_rt_copy_from_dense(tensor, piece);
  return true;
}

/* Only a carried tensor's axes are in another order, and the host reorders them. The tensor was
 * dense before, so its bytes have no gaps. */
static bool reorder_on_host(doppio_rt_gpu *gpu, const doppio_tensor *tensor, char *dense, bool in) {
  size_t bytes = bytes_of(tensor);
  doppio_rt_block copy = {0};
  if (!doppio_rt_make_room(&copy, bytes, gpu->allocator))
    return doppio_rt_gpu_fails(gpu, DOPPIO_OUT_OF_MEMORY,
                               "cannot allocate %zu bytes to reorder carried state", bytes);
  doppio_tensor on_host = *tensor;
  on_host.data = copy.data;
  on_host.byte_offset = 0;
  char *first = doppio_rt_first_element(tensor);
  if (in && doppio_rt_download(gpu, copy.data, first, bytes) && doppio_rt_wait(gpu))
    copy_host_tensor(gpu, &on_host, dense, in);
  else if (!in && copy_host_tensor(gpu, &on_host, dense, in))
    doppio_rt_upload(gpu, first, copy.data, bytes);
  bool done = doppio_rt_wait(gpu);
  doppio_rt_release(&copy, gpu->allocator);
  return done;
}

static bool copy(doppio_rt_gpu *gpu, const doppio_tensor *tensor, char *dense, bool in) {
  if (doppio_rt_is_on_host(tensor))
    return copy_host_tensor(gpu, tensor, dense, in);
  size_t bytes = bytes_of(tensor);
  if (bytes && !doppio_rt_is_dense(tensor))
    return reorder_on_host(gpu, tensor, dense, in);
  char *first = doppio_rt_first_element(tensor);
  doppio_rt_copy_on(in ? dense : first, in ? first : dense, bytes, gpu);
  return !gpu->failure;
}

bool doppio_rt_copy_in(const doppio_tensor *source, char *dense, doppio_rt_gpu *gpu) {
  return copy(gpu, source, dense, true);
}

bool doppio_rt_copy_out(const doppio_tensor *destination, char *dense, doppio_rt_gpu *gpu) {
  return copy(gpu, destination, dense, false);
}
