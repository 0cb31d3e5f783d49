/* A binding to version 1 of the binary interface, which includes no header of doppio's. It stands
 * for programs that were built long ago, so it must never change.
 *
 * version1 LIBRARY CHECKPOINT NEW_CHECKPOINT trains the tiny net for a step, and prints the loss.
 */

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  void *data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} tensor;

typedef struct {
  const char *name, *compiler_version, *cpu;
  size_t num_entries, num_state;
  int64_t device_type;
} model_info;

typedef struct {
  const char *name;
  size_t num_inputs, num_results;
} entry_info;

typedef struct {
  const char *name;
  uint8_t code, bits;
  uint16_t lanes;
  int32_t rank;
  const int64_t *sizes;
  const char *const *size_names;
} tensor_info;

typedef struct {
  uint32_t struct_size;
  int32_t depth;
  const char *name, *nodes;
  int64_t begin_ns, end_ns, flops;
} step;

typedef struct {
  uint32_t struct_size;
  int32_t num_threads;
  void *parallel_for, *parallel_for_context, *all_reduce, *all_reduce_context;
  int64_t device_id;
  void *cuda_stream, *nccl_communicator, *custom_operator, *custom_operator_context;
  void *(*allocate)(void *, size_t, size_t);
  void (*deallocate)(void *, void *, size_t, size_t);
  void *allocator_context;
  void (*observer)(void *, const step *);
  void *observer_context, *should_cancel, *should_cancel_context;
} options;

typedef struct {
  uint32_t abi_version, struct_size;
  int32_t (*describe_model)(void *, size_t, model_info *, char *);
  int32_t (*describe_entry)(void *, size_t, size_t, entry_info *, char *);
  int32_t (*describe_input)(void *, const char *, size_t, size_t, tensor_info *, char *);
  int32_t (*describe_result)(void *, const char *, size_t, size_t, tensor_info *, char *);
  int32_t (*describe_state)(void *, size_t, size_t, tensor_info *, char *);
  int32_t (*create_instance)(void *, const options *, void **, char *);
  void (*destroy_instance)(void *);
  int32_t (*run)(void *, const char *, const tensor *, size_t, const tensor *, size_t, char *);
  int32_t (*get_result)(void *, size_t, tensor *, char *);
  int32_t (*get_result_sizes)(void *, const char *, const tensor *, size_t, size_t, int32_t,
                              int64_t *, char *);
  int32_t (*get_arena_bytes)(void *, const char *, const tensor *, size_t, size_t *, char *);
  int32_t (*read_state)(void *, const char *, const tensor *, char *);
  int32_t (*write_state)(void *, const char *, const tensor *, char *);
  int32_t (*get_working_bytes)(void *, size_t *, char *);
  int32_t (*save_checkpoint)(void *, const char *, char *);
  int32_t (*load_checkpoint)(void *, const char *, char *);
  int32_t (*reset_carried)(void *, char *);
  int32_t (*get_state_sizes)(void *, const char *, int32_t, int64_t *, char *);
  int32_t (*cancel)(void *, char *);
} functions;

enum { OK = 0, INVALID_ARGUMENT = 1, NOT_FOUND = 2, CPU = 1, INT = 0, FLOAT = 2 };

static char error[1024];

static void expect(int holds, int line) {
  if (!holds) {
    fprintf(stderr, "line %d does not hold. The last error: %s\n", line, error);
    exit(1);
  }
}
#define EXPECT(condition) expect(condition, __LINE__)

static const functions *table_of(void *handle) { return *(const functions **)handle; }

static tensor dense(void *data, uint8_t code, uint8_t bits, int32_t rank, int64_t *sizes) {
  return (tensor){data, CPU, 0, rank, code, bits, 1, sizes, NULL, 0};
}

static void *take(void *live, size_t bytes, size_t alignment) {
  *(size_t *)live += bytes;
  return aligned_alloc(alignment, bytes);
}

static void give_back(void *live, void *memory, size_t bytes, size_t alignment) {
  *(size_t *)live -= bytes;
  free(memory);
}

static void count_flops(void *flops, const step *taken) {
  EXPECT(taken->struct_size >= sizeof *taken && *taken->name && taken->begin_ns <= taken->end_ns);
  *(int64_t *)flops += taken->flops;
}

static void describe(void *model) {
  const functions *f = table_of(model);
  EXPECT(f->abi_version == 1 && f->struct_size >= sizeof *f);
  model_info about;
  EXPECT(f->describe_model(model, sizeof about, &about, error) == OK);
  EXPECT(about.num_entries == 2 && about.num_state == 16 && about.device_type == CPU);

  entry_info entry = {""};
  for (size_t i = 0; strcmp(entry.name, "train") != 0; ++i)
    EXPECT(f->describe_entry(model, i, sizeof entry, &entry, error) == OK);
  EXPECT(entry.num_inputs == 2 && entry.num_results == 4);

  tensor_info x, loss, state;
  EXPECT(f->describe_input(model, "train", 0, sizeof x, &x, error) == OK);
  EXPECT(strcmp(x.name, "x") == 0 && x.code == FLOAT && x.bits == 32 && x.rank == 2);
  EXPECT(x.sizes[0] == -1 && strcmp(x.size_names[0], "batch") == 0 && x.sizes[1] == 2);
  EXPECT(f->describe_result(model, "train", 0, sizeof loss, &loss, error) == OK);
  EXPECT(strcmp(loss.name, "loss") == 0 && loss.rank == 0);
  EXPECT(f->describe_state(model, 15, sizeof state, &state, error) == OK);
  EXPECT(f->describe_state(model, 16, sizeof state, &state, error) == NOT_FOUND);
}

static float train(void *instance) {
  const functions *f = table_of(instance);
  float x[] = {4, 0, 0, 2, -4, 1}, targets[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  tensor inputs[] = {dense(x, FLOAT, 32, 2, (int64_t[]){3, 2}),
                     dense(targets, FLOAT, 32, 2, (int64_t[]){3, 3})};
  int64_t sizes[2];
  EXPECT(f->get_result_sizes(instance, "train", inputs, 2, 3, 2, sizes, error) == OK);
  EXPECT(sizes[0] == 2 && sizes[1] == -1);
  size_t needed, held;
  EXPECT(f->get_arena_bytes(instance, "train", inputs, 2, &needed, error) == OK);
  EXPECT(f->run(instance, "train", inputs, 1, NULL, 0, error) == INVALID_ARGUMENT);
  EXPECT(f->cancel(instance, error) == NOT_FOUND);

  float loss;
  tensor results[4] = {dense(&loss, FLOAT, 32, 0, NULL)}, places;
  EXPECT(f->run(instance, "train", inputs, 2, results, 4, error) == OK);
  EXPECT(f->get_result(instance, 3, &places, error) == OK);
  EXPECT(places.code == INT && places.bits == 64 && places.ndim == 2 && places.shape[1] == 4);
  EXPECT(f->get_working_bytes(instance, &held, error) == OK && held >= needed);
  return loss;
}

static void change_state(void *instance) {
  const functions *f = table_of(instance);
  int64_t steps = 0, sizes[2];
  tensor counter = dense(&steps, INT, 64, 0, NULL);
  EXPECT(f->read_state(instance, "optimizer.step", &counter, error) == OK && steps == 4);
  steps = 40;
  EXPECT(f->write_state(instance, "optimizer.step", &counter, error) == OK);
  EXPECT(f->get_state_sizes(instance, "past", 2, sizes, error) == OK && sizes[0] == 12);
  EXPECT(f->reset_carried(instance, error) == OK);
}

int main(int count, char **arguments) {
  void *library = count == 4 ? dlopen(arguments[1], RTLD_NOW) : NULL;
  EXPECT(library != NULL);
  void *model = ((void *(*)(void))dlsym(library, "doppio_get_model"))(), *instance;
  describe(model);

  size_t live = 0;
  int64_t flops = 0;
  options chosen = {.struct_size = sizeof chosen,
                    .num_threads = 1,
                    .allocate = take,
                    .deallocate = give_back,
                    .allocator_context = &live,
                    .observer = count_flops,
                    .observer_context = &flops};
  EXPECT(table_of(model)->create_instance(model, &chosen, &instance, error) == OK && live > 0);
  const functions *f = table_of(instance);
  EXPECT(f->load_checkpoint(instance, arguments[2], error) == OK);
  printf("%.9g\n", train(instance));
  change_state(instance);
  EXPECT(f->save_checkpoint(instance, arguments[3], error) == OK);
  f->destroy_instance(instance);
  EXPECT(live == 0 && flops > 0);
  return 0;
}
