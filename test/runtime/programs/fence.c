/* A library that stands in for the one at $FENCED_LIBRARY, in a program with one instance. It puts
 * each input, each result and each of the instance's blocks against pages that fault: before its
 * first byte if $FENCED_SIDE is "start", and otherwise behind its last. Fresh memory holds other
 * rubbish on each side. */

#include "runtime/include/doppio.h"

#include <assert.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Wide enough to catch a step to another row. */
enum { PAGE = 4096, FENCE = 1 << 20, MAX_TENSORS = 4096, MAX_RANK = 16 };

static doppio_functions real;
static const doppio_model *model;
static bool at_start;

static size_t whole_pages(size_t bytes) { return (bytes + PAGE - 1) / PAGE * PAGE; }

static void *allocate(void *context, size_t bytes, size_t alignment) {
  size_t room = whole_pages(bytes);
  char *mapped = mmap(NULL, FENCE + room + FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED || mprotect(mapped + FENCE, room, PROT_READ | PROT_WRITE) != 0)
    return NULL;
  memset(mapped + FENCE, at_start ? 0xff : 0x5a, room);
  return mapped + FENCE + (at_start ? 0 : room - bytes);
}

static char *first_page(void *memory) { return (char *)memory - (uintptr_t)memory % PAGE; }

static void deallocate(void *context, void *memory, size_t bytes, size_t alignment) {
  munmap(first_page(memory) - FENCE, FENCE + whole_pages(bytes) + FENCE);
}

static doppio_status create_instance(const doppio_model *model,
                                     const doppio_instance_options *given,
                                     doppio_instance **instance, doppio_error *error) {
  doppio_instance_options options = *given;
  options.allocate = allocate;
  options.deallocate = deallocate;
  return real.create_instance(model, &options, instance, error);
}

/* ---- Calls ----------------------------------------------------------------------------------- */

/* Those of the last call. A result has no data if data decides its size. */
static doppio_tensor inputs[MAX_TENSORS], results[MAX_TENSORS];
static int64_t result_sizes[MAX_TENSORS][MAX_RANK];

static size_t bytes_of(const doppio_tensor *tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

/* Writing to the copy faults too. */
static doppio_tensor fenced_copy(doppio_tensor input) {
  size_t bytes = bytes_of(&input);
  input.data = memcpy(allocate(NULL, bytes, 1), input.data, bytes);
  mprotect(first_page(input.data), whole_pages(bytes), PROT_READ);
  return input;
}

static doppio_status run(doppio_instance *instance, const char *entry, const doppio_tensor *given,
                         size_t num_inputs, const doppio_tensor *none, size_t zero,
                         doppio_error *error) {
  assert(!none && num_inputs <= MAX_TENSORS);
  for (size_t i = 0; i < num_inputs; ++i)
    inputs[i] = fenced_copy(given[i]);
  size_t count = 0;
  for (doppio_tensor_info info;
       doppio_describe_result(model, entry, count, &info, NULL) == DOPPIO_OK; ++count) {
    assert(count < MAX_TENSORS && info.rank <= MAX_RANK);
    int64_t *sizes = result_sizes[count];
    bool is_known = doppio_get_result_sizes(instance, entry, inputs, num_inputs, count, info.rank,
                                            sizes, NULL) == DOPPIO_OK;
    for (int32_t axis = 0; axis < info.rank; ++axis)
      is_known &= sizes[axis] >= 0;
    results[count] = doppio_dense_tensor(NULL, info.dtype.code, info.dtype.bits, info.rank, sizes);
    if (is_known)
      results[count].data = allocate(NULL, bytes_of(&results[count]), 1);
  }
  return real.run(instance, entry, inputs, num_inputs, results, count, error);
}

static doppio_status get_result(doppio_instance *instance, size_t index, doppio_tensor *result,
                                doppio_error *error) {
  *result = results[index];
  return result->data ? DOPPIO_OK : real.get_result(instance, index, result, error);
}

/* A model begins with a pointer to its table, which its instances take over. */
const doppio_model *doppio_get_model(void) {
  static doppio_functions changed;
  at_start = strcmp(getenv("FENCED_SIDE"), "start") == 0;
  const doppio_model *(*get_model)(void) =
      dlsym(dlopen(getenv("FENCED_LIBRARY"), RTLD_NOW), "doppio_get_model");
  model = get_model();
  changed = real = *doppio_private_table(model);
  changed.create_instance = create_instance;
  changed.run = run;
  changed.get_result = get_result;
  *(const doppio_functions **)model = &changed;
  return model;
}
