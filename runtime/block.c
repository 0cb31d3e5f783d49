#include "runtime/block.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

/* A multiple of the small page of every system. */
enum { PAGE_MULTIPLE = 64 << 10 };

/* Only aligned ranges get huge pages, so this maps one more than it needs and trims both ends. What
 * does not fill a huge page gets small ones, and so costs no more than its size. */
static char *map_huge_pages(size_t bytes) {
  char *mapped = mmap(NULL, bytes + DOPPIO_RT_HUGE_PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return NULL;
  size_t head = round_up((uintptr_t)mapped, DOPPIO_RT_HUGE_PAGE) - (uintptr_t)mapped;
  if (head)
    munmap(mapped, head);
  munmap(mapped + head + bytes, DOPPIO_RT_HUGE_PAGE - head);
  madvise(mapped + head, bytes, MADV_HUGEPAGE);
  return mapped + head;
}

/* Kernels would fault on memory that is not aligned. */
static char *ask_application(size_t bytes, const doppio_rt_allocator *allocator) {
  char *data = allocator->allocate(allocator->context, bytes, DOPPIO_RT_ALIGNMENT);
  if ((uintptr_t)data % DOPPIO_RT_ALIGNMENT == 0)
    return data;
  allocator->deallocate(allocator->context, data, bytes, DOPPIO_RT_ALIGNMENT);
  return NULL;
}

static bool allocate(doppio_rt_block *block, size_t bytes, const doppio_rt_allocator *allocator) {
  if (bytes > PTRDIFF_MAX)
    return false;
  bytes = round_up(bytes, DOPPIO_RT_ALIGNMENT);
  if (allocator->allocate) {
    block->data = ask_application(bytes, allocator);
  } else if (bytes < DOPPIO_RT_HUGE_PAGE) {
    block->data = aligned_alloc(DOPPIO_RT_ALIGNMENT, bytes);
  } else {
    bytes = round_up(bytes, PAGE_MULTIPLE);
    block->data = map_huge_pages(bytes);
  }
  block->capacity = block->data ? bytes : 0;
  return block->data != NULL;
}

void doppio_rt_release(doppio_rt_block *block, const doppio_rt_allocator *allocator) {
  if (!block->data)
    return;
  if (allocator->deallocate)
    allocator->deallocate(allocator->context, block->data, block->capacity, DOPPIO_RT_ALIGNMENT);
  else if (block->capacity < DOPPIO_RT_HUGE_PAGE)
    free(block->data);
  else
    munmap(block->data, block->capacity);
  *block = (doppio_rt_block){0};
}

bool doppio_rt_grow(doppio_rt_block *block, size_t bytes, const doppio_rt_allocator *allocator) {
  /* With headroom, a sequence that gains one step a call does not allocate on each. */
  size_t roomy = block->capacity + block->capacity / 2;
  doppio_rt_release(block, allocator);
  return (roomy > bytes && allocate(block, roomy, allocator)) || allocate(block, bytes, allocator);
}

bool doppio_rt_extend(doppio_rt_block *block, size_t bytes, const doppio_rt_allocator *allocator) {
  if (bytes <= block->capacity)
    return true;
  doppio_rt_block larger;
  size_t roomy = 2 * block->capacity;
  if (!(roomy > bytes && allocate(&larger, roomy, allocator)) &&
      !allocate(&larger, bytes, allocator))
    return false;
  if (block->capacity)
    memcpy(larger.data, block->data, block->capacity);
  doppio_rt_release(block, allocator);
  *block = larger;
  return true;
}
