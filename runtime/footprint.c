#include "runtime/footprint.h"

/* No processor has wider addresses. */
#define MAX_SPAN (UINT64_C(1) << 57)

#define NONE UINTPTR_MAX

/* In bytes, without its sign, and MAX_SPAN if it is more. */
static uint64_t step_of(const doppio_tensor *tensor, int32_t axis) {
  int64_t stride = tensor->strides[axis];
  uint64_t elements = stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
  return elements < MAX_SPAN ? elements * (tensor->dtype.bits / 8) : MAX_SPAN;
}

doppio_rt_span doppio_rt_span_of(const doppio_tensor *tensor) {
  uint64_t bytes = tensor->dtype.bits / 8, below = 0;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; --axis) {
    uint64_t reach, step = tensor->strides ? step_of(tensor, axis) : bytes;
    if (__builtin_mul_overflow(step, tensor->shape[axis] - 1, &reach) || reach >= MAX_SPAN - bytes)
      return (doppio_rt_span){0};
    bytes += reach;
    below += tensor->strides && tensor->strides[axis] < 0 ? reach : 0;
  }
  uintptr_t first = (uintptr_t)tensor->data + tensor->byte_offset;
  if (tensor->byte_offset >= MAX_SPAN || first <= below)
    return (doppio_rt_span){0};
  return (doppio_rt_span){(const char *)tensor->data + tensor->byte_offset - below, bytes};
}

/* The axis of more than one element with the longest step under `limit`, or -1. */
static int32_t axis_within(const doppio_tensor *tensor, uint64_t limit) {
  int32_t found = -1;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis)
    if (tensor->shape[axis] > 1 && step_of(tensor, axis) < limit &&
        (found < 0 || step_of(tensor, axis) > step_of(tensor, found)))
      found = axis;
  return found;
}

bool doppio_rt_axes_nest(const doppio_tensor *tensor) {
  for (int32_t axis = 0; tensor->strides && axis < tensor->ndim; ++axis) {
    uint64_t step = step_of(tensor, axis), inner_bytes = tensor->dtype.bits / 8;
    for (int32_t other = 0; other < tensor->ndim; ++other)
      if (other != axis && step_of(tensor, other) <= step)
        inner_bytes += step_of(tensor, other) * (uint64_t)(tensor->shape[other] - 1);
    if (tensor->shape[axis] > 1 && step < inner_bytes)
      return false;
  }
  return true;
}

/* The first offset from `offset` on that the axes with steps under `limit` reach, or NONE. */
static uintptr_t next_offset(const doppio_tensor *tensor, uint64_t limit, uintptr_t offset) {
  int32_t axis = axis_within(tensor, limit);
  if (axis < 0)
    return offset < tensor->dtype.bits / 8 ? offset : NONE;
  uint64_t step = step_of(tensor, axis), count = (uint64_t)tensor->shape[axis];
  uint64_t index = offset / step;
  if (index >= count)
    return NONE;
  uintptr_t inner = next_offset(tensor, step, offset % step);
  if (inner != NONE)
    return index * step + inner;
  return index + 1 < count ? (index + 1) * step : NONE;
}

/* The first address of the tensor from `address` on, or NONE. */
static uintptr_t next_address(const doppio_tensor *tensor, doppio_rt_span span, uintptr_t address) {
  uintptr_t begin = (uintptr_t)span.begin;
  if (address <= begin)
    return begin;
  if (address - begin >= span.bytes)
    return NONE;
  return tensor->strides ? begin + next_offset(tensor, MAX_SPAN, address - begin) : address;
}

/* Each in turn skips to where the other goes on, so this takes a step for each gap. */
bool doppio_rt_share_a_byte(const doppio_tensor *a, const doppio_tensor *b) {
  doppio_rt_span span_a = doppio_rt_span_of(a), span_b = doppio_rt_span_of(b);
  for (uintptr_t in_a = (uintptr_t)span_a.begin; in_a != NONE;) {
    uintptr_t in_b = next_address(b, span_b, in_a);
    if (in_b == in_a)
      return true;
    in_a = next_address(a, span_a, in_b);
  }
  return false;
}
