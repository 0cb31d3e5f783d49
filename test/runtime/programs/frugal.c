/* frugal CHECKPOINT is an application of toy.c that has no heap. */

#include "runtime/include/doppio.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>

/* These take the place of the C library's. */
void *malloc(size_t bytes) { abort(); }
void *calloc(size_t count, size_t bytes) { abort(); }
void *aligned_alloc(size_t alignment, size_t bytes) { abort(); }
void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
  abort();
}

static alignas(4096) char memory[16 << 20];
static size_t used, live;

static void *take(void *context, size_t bytes, size_t alignment) {
  size_t start = (used + alignment - 1) / alignment * alignment;
  assert(start + bytes <= sizeof memory);
  used = start + bytes;
  live += bytes;
  return memory + start;
}

static void give_back(void *context, void *block, size_t bytes, size_t alignment) { live -= bytes; }

int main(int argc, char **argv) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = 1;
  options.allocate = take;
  options.deallocate = give_back;
  doppio_instance *instance;
  assert(doppio_create_instance(doppio_get_model(), &options, &instance, NULL) == DOPPIO_OK);

  /* So many that the library would map the arena. */
  enum { ROWS = 200000 };
  static float x[3 * ROWS];
  int64_t sizes[] = {ROWS, 3};
  doppio_tensor input = doppio_dense_tensor(x, DOPPIO_FLOAT, 32, 2, sizes), both[] = {input, input};
  assert(doppio_run(instance, "run", both, 2, NULL, 0, NULL) == DOPPIO_OK);
  assert(doppio_save_checkpoint(instance, argv[1], NULL) == DOPPIO_OK);
  assert(doppio_load_checkpoint(instance, argv[1], NULL) == DOPPIO_OK);
  assert(live > sizeof x);
  doppio_destroy_instance(instance);
  assert(live == 0);
}
