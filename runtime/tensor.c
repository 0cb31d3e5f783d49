#include "runtime/tensor.h"

#include "runtime/error.h"
#include "runtime/footprint.h"

#include <inttypes.h>

size_t doppio_rt_dense_bytes(const doppio_rt_tensor *declared, const int64_t *sizes) {
  size_t bytes = (size_t)declared->type_bits / 8;
  for (int64_t axis = 0; axis < declared->rank; ++axis)
    if (__builtin_mul_overflow(bytes, (size_t)sizes[axis], &bytes))
      bytes = SIZE_MAX; /* A later size of 0 still gives 0. */
  return bytes;
}

doppio_tensor doppio_rt_describe_dense(const doppio_rt_tensor *declared, int64_t *sizes,
                                       void *data) {
  return doppio_dense_tensor(data, (uint8_t)declared->type_code, (uint8_t)declared->type_bits,
                             (int32_t)declared->rank, sizes);
}

static bool is_empty(const doppio_tensor *tensor) {
  for (int32_t axis = 0; axis < tensor->ndim; ++axis)
    if (tensor->shape[axis] == 0)
      return true;
  return false;
}

static void append_dtype(doppio_error *error, doppio_dtype dtype) {
  static const char prefixes[][3] = {
      [DOPPIO_INT] = "i", [DOPPIO_UINT] = "u", [DOPPIO_FLOAT] = "f", [DOPPIO_BFLOAT] = "bf"};
  if (dtype.lanes == 1 && dtype.code == DOPPIO_BOOL && dtype.bits == 8)
    doppio_rt_append(error, "bool");
  else if (dtype.lanes == 1 && dtype.code <= DOPPIO_BFLOAT && *prefixes[dtype.code])
    doppio_rt_append(error, "%s%d", prefixes[dtype.code], dtype.bits);
  else
    doppio_rt_append(error, "(code %d, %d bits, %d lanes)", dtype.code, dtype.bits, dtype.lanes);
}

void doppio_rt_append_sizes(doppio_error *error, int64_t rank, const int64_t *sizes,
                            const char *const *names) {
  doppio_rt_append(error, "[");
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (names && sizes[axis] < 0)
      doppio_rt_append(error, "%s%s", axis ? "," : "", names[axis]);
    else
      doppio_rt_append(error, "%s%" PRId64, axis ? "," : "", sizes[axis]);
  }
  doppio_rt_append(error, "]");
}

__attribute__((cold)) static doppio_status
fail_type(const char *role, const doppio_rt_tensor *declared, const int64_t *sizes,
          const doppio_tensor *given, doppio_error *error) {
  doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT, "%s '%s' ", role, declared->name);
  /* A wrong rank may be garbage, and then so is the length of `shape`. */
  if (given->ndim != declared->rank) {
    doppio_rt_append(error, "has rank %d", given->ndim);
  } else if (given->ndim > 0 && !given->shape) {
    doppio_rt_append(error, "has a null shape");
  } else {
    doppio_rt_append(error, "is ");
    append_dtype(error, given->dtype);
    doppio_rt_append_sizes(error, given->ndim, given->shape, NULL);
  }
  doppio_rt_append(error, ", but must be ");
  append_dtype(error, doppio_rt_dtype(declared));
  doppio_rt_append_sizes(error, declared->rank, sizes, declared->size_names);
  return DOPPIO_INVALID_ARGUMENT;
}

doppio_status doppio_rt_check_type(const char *role, const doppio_rt_tensor *declared,
                                   const int64_t *sizes, const doppio_tensor *given,
                                   doppio_error *error) {
  if (given->dtype.code != declared->type_code || given->dtype.bits != declared->type_bits ||
      given->dtype.lanes != 1 || given->ndim != declared->rank ||
      (given->ndim > 0 && !given->shape))
    return fail_type(role, declared, sizes, given, error);
  for (int32_t axis = 0; axis < given->ndim; ++axis) {
    int64_t size = given->shape[axis];
    if (sizes[axis] >= 0 && size != sizes[axis])
      return fail_type(role, declared, sizes, given, error);
    if (sizes[axis] < 0 && (size < 0 || size > DOPPIO_RT_MAX_SIZE))
      return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                            "%s '%s' has size %" PRId64
                            " on axis %d, but a size must be from 0 to %" PRId64,
                            role, declared->name, size, axis, DOPPIO_RT_MAX_SIZE);
  }
  return DOPPIO_OK;
}

doppio_status doppio_rt_copy_sizes(const char *role, const doppio_rt_tensor *declared,
                                   const int64_t *sizes, int32_t rank, int64_t *out_sizes,
                                   doppio_error *error) {
  if (rank != declared->rank)
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT, "%s '%s' has rank %" PRId64 ", not %d",
                          role, declared->name, declared->rank, rank);
  for (int32_t axis = 0; axis < rank; ++axis)
    out_sizes[axis] = sizes[axis];
  return DOPPIO_OK;
}

static doppio_status check_strides(const char *role, const doppio_rt_tensor *declared,
                                   const doppio_tensor *given, bool written, doppio_error *error) {
  bool has_span = doppio_rt_span_of(given).bytes;
  if (has_span && (!written || doppio_rt_axes_nest(given)))
    return DOPPIO_OK;
  doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT, "%s '%s' has sizes ", role, declared->name);
  doppio_rt_append_sizes(error, given->ndim, given->shape, NULL);
  if (given->strides) {
    doppio_rt_append(error, " and strides ");
    doppio_rt_append_sizes(error, given->ndim, given->strides, NULL);
  }
  if (has_span)
    doppio_rt_append(error, ", so its elements may overlap, and it cannot be written");
  else
    doppio_rt_append(error, ", which from byte_offset %" PRIu64 " reach outside of any memory",
                     given->byte_offset);
  return DOPPIO_INVALID_ARGUMENT;
}

doppio_status doppio_rt_check_buffer(const char *role, const doppio_rt_tensor *declared,
                                     const doppio_tensor *given, bool written, doppio_error *error,
                                     doppio_rt_device *device) {
  if (!given->data && !is_empty(given))
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT, "%s '%s' has null data", role,
                          declared->name);
  if (!is_empty(given))
    DOPPIO_RT_TRY(check_strides(role, declared, given, written, error));
  return doppio_rt_is_on_host(given)
             ? DOPPIO_OK
             : doppio_rt_check_device_tensor(role, declared, given, error, device);
}

/* A tensor as equal runs of adjacent bytes, which its leading axes step between. */
typedef struct runs {
  int32_t num_axes;
  size_t bytes;
} runs;

static runs find_runs(const doppio_tensor *tensor) {
  int32_t axes = tensor->ndim;
  size_t elements = 1;
  while (axes > 0 && (!tensor->strides || tensor->shape[axes - 1] == 1 ||
                      (size_t)tensor->strides[axes - 1] == elements))
    elements *= (size_t)tensor->shape[--axes];
  return (runs){axes, elements * (tensor->dtype.bits / 8)};
}

bool doppio_rt_is_dense(const doppio_tensor *tensor) {
  return !tensor->strides || find_runs(tensor).num_axes == 0;
}

static void copy_run(char *to, const char *from, size_t bytes) {
  if (bytes == sizeof(float)) /* Spares a transposed float tensor a call for each element. */
    memcpy(to, from, sizeof(float));
  else
    memmove(to, from, bytes);
}

/* Returns where the dense side goes on. */
static char *copy_axis(const doppio_tensor *tensor, runs runs, int32_t axis, char *strided,
                       char *dense, bool to_dense) {
  for (int64_t i = 0; i < tensor->shape[axis]; ++i) {
    char *at = strided + i * tensor->strides[axis] * (tensor->dtype.bits / 8);
    if (axis + 1 < runs.num_axes) {
      dense = copy_axis(tensor, runs, axis + 1, at, dense, to_dense);
    } else {
      copy_run(to_dense ? dense : at, to_dense ? at : dense, runs.bytes);
      dense += runs.bytes;
    }
  }
  return dense;
}

static void copy(const doppio_tensor *tensor, char *dense, bool to_dense) {
  if (is_empty(tensor))
    return;
  char *first = doppio_rt_first_element(tensor);
  runs runs = find_runs(tensor);
  if (runs.num_axes == 0)
    copy_run(to_dense ? dense : first, to_dense ? first : dense, runs.bytes);
  else
    copy_axis(tensor, runs, 0, first, dense, to_dense);
}

void doppio_rt_copy_to_dense(const doppio_tensor *source, char *dense) {
  copy(source, dense, true);
}

void doppio_rt_copy_from_dense(const doppio_tensor *destination, char *dense) {
  copy(destination, dense, false);
}
