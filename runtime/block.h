/* Memory that only grows. All of the runtime's allocations are blocks. */

#ifndef DOPPIO_RUNTIME_BLOCK_H
#define DOPPIO_RUNTIME_BLOCK_H

#include "runtime/include/doppio.h"
#include "runtime/program.h"

#include <stdbool.h>
#include <stddef.h>

/* The application's. All zeros stands for the C library and the system. */
typedef struct doppio_rt_allocator {
  doppio_allocate allocate;
  doppio_deallocate deallocate;
  void *context;
} doppio_rt_allocator;

/* All zeros is an empty block. It must have one allocator all its life. */
typedef struct doppio_rt_block {
  char *data; /* aligned to DOPPIO_RT_ALIGNMENT */
  size_t capacity;
} doppio_rt_block;

void doppio_rt_release(doppio_rt_block *block, const doppio_rt_allocator *allocator);

/* Replaces the block by a larger one, or on failure by an empty one. */
bool doppio_rt_grow(doppio_rt_block *block, size_t bytes, const doppio_rt_allocator *allocator);

/* Makes room for `bytes`. Growing loses the contents. */
static inline bool doppio_rt_make_room(doppio_rt_block *block, size_t bytes,
                                       const doppio_rt_allocator *allocator) {
  return bytes <= block->capacity || doppio_rt_grow(block, bytes, allocator);
}

/* Makes room for `bytes`, and keeps the contents. On failure the block is unchanged. */
bool doppio_rt_extend(doppio_rt_block *block, size_t bytes, const doppio_rt_allocator *allocator);

/* The aligned offset that follows `bytes` at an aligned `offset`. Saturates at SIZE_MAX, which no
 * allocation satisfies. */
static inline size_t doppio_rt_offset_after(size_t offset, size_t bytes) {
  size_t end;
  if (__builtin_add_overflow(offset, bytes, &end) ||
      __builtin_add_overflow(end, DOPPIO_RT_ALIGNMENT - 1, &end))
    return SIZE_MAX;
  return end - end % DOPPIO_RT_ALIGNMENT;
}

#endif
