#include "runtime/instance.h"

#include "runtime/cpu_features.h"
#include "runtime/model.h"
#include "runtime/slots.h"
#include "runtime/state.h"

/* An option that this version does not know is harmless only while it has its default. */
static doppio_status read_options(const doppio_instance_options *given,
                                  doppio_instance_options *out_options, doppio_error *error) {
  *out_options = doppio_default_instance_options();
  if (!given)
    return DOPPIO_OK;
  size_t size = given->struct_size;
  size_t first_version_size =
      offsetof(doppio_instance_options, parallel_for_context) + sizeof given->parallel_for_context;
  if (size < first_version_size)
    return doppio_rt_fail(
        error, DOPPIO_INVALID_ARGUMENT,
        "the options' struct_size is %zu; start from doppio_default_instance_options()", size);
  for (size_t i = sizeof *given; i < size; ++i)
    if (((const char *)given)[i])
      return doppio_rt_fail(error, DOPPIO_UNSUPPORTED,
                            "an option is set that is newer than the library; recompile the model");
  memcpy(out_options, given, size < sizeof *given ? size : sizeof *given);
  if (out_options->num_threads < 0)
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "num_threads is %d, but must not be negative", out_options->num_threads);
  if (!out_options->allocate != !out_options->deallocate)
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "only one of allocate and deallocate is set; set both or neither");
  if (!doppio_rt_device_is_host())
    out_options->num_threads = 1;
  return DOPPIO_OK;
}

static int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }

/* Points the arrays into the memory that follows the struct at `self.data`, if there is any yet.
 * Returns the bytes of the struct and the arrays together. */
static size_t lay_out_arrays(doppio_instance *instance) {
  const doppio_rt_program *program = instance->program;
  int64_t inputs = 0, results = 0, symbols = 0, sizes = 0;
  for (int64_t i = 0; i < program->num_entries; ++i) {
    const doppio_rt_entry *entry = &program->entries[i];
    int64_t ranks = 0;
    for (int64_t j = 0; j < entry->num_results; ++j)
      ranks += entry->results[j].rank;
    inputs = max(inputs, entry->num_inputs);
    results = max(results, entry->num_results);
    symbols = max(symbols, entry->num_symbols);
    sizes = max(sizes, ranks);
  }
  int64_t carried_ranks = 0;
  for (int64_t i = program->num_state - program->num_carried; i < program->num_state; ++i)
    carried_ranks += program->state[i].rank;

  char *base = instance->self.data;
  size_t bytes = sizeof *instance;
#define PLACE(array, count)                                                                        \
  instance->array = base ? (void *)(base + bytes) : NULL;                                          \
  bytes += (size_t)(count) * sizeof *instance->array
  PLACE(state, program->num_state);
  PLACE(carried, program->num_carried);
  PLACE(carried_sizes, carried_ranks);
  PLACE(carried_input_sizes, carried_ranks);
  PLACE(inputs, inputs + program->num_carried);
  PLACE(results, results + program->num_carried);
  PLACE(input_places, inputs);
  PLACE(result_places, results);
  PLACE(symbols, symbols);
  PLACE(known_symbols, symbols);
  PLACE(planned_sizes, sizes + carried_ranks);
  PLACE(held_sizes, sizes);
  PLACE(held_strides, sizes);
#undef PLACE
  return bytes;
}

static doppio_instance *allocate_instance(const doppio_model *model,
                                          const doppio_instance_options *options) {
  doppio_instance draft = {
      .functions = model->functions,
      .program = model->program,
      .busy = ATOMIC_FLAG_INIT,
      .allocator = {options->allocate, options->deallocate, options->allocator_context},
      .observer = options->observer,
      .observer_context = options->observer_context,
      .should_cancel = options->should_cancel,
      .should_cancel_context = options->should_cancel_context,
      .all_reduce = options->all_reduce,
      .all_reduce_context = options->all_reduce_context,
      .custom_operator = options->custom_operator,
      .custom_operator_context = options->custom_operator_context,
      .held_device = {DOPPIO_DEVICE_CPU}};
  if (!doppio_rt_make_room(&draft.self, lay_out_arrays(&draft), &draft.allocator))
    return NULL;
  memset(draft.self.data, 0, lay_out_arrays(&draft));
  return memcpy(draft.self.data, &draft, sizeof draft);
}

static doppio_status start_device(doppio_instance *instance, const doppio_instance_options *options,
                                  doppio_error *error) {
  DOPPIO_RT_TRY(doppio_rt_open_device(instance, options, error));
  DOPPIO_RT_TRY(doppio_rt_enter_device(instance, error));
  return doppio_rt_leave_device(instance, doppio_rt_init_state(instance, error), error);
}

doppio_status doppio_rt_create_instance(const doppio_model *model,
                                        const doppio_instance_options *given_options,
                                        doppio_instance **out_instance, doppio_error *error) {
  if (!out_instance)
    return doppio_rt_fail_null(error, "out_instance");
  doppio_instance_options options;
  DOPPIO_RT_TRY(read_options(given_options, &options, error));
  DOPPIO_RT_TRY(doppio_rt_check_cpu(model->program, error));

  doppio_instance *instance = allocate_instance(model, &options);
  doppio_status status =
      instance && doppio_rt_init_threads(&instance->threads, &options, &instance->allocator)
          ? start_device(instance, &options, error)
          : doppio_rt_fail(error, DOPPIO_OUT_OF_MEMORY, "cannot allocate the instance");
  if (status == DOPPIO_OK)
    *out_instance = instance;
  else if (instance)
    doppio_rt_destroy_instance(instance);
  return status;
}

void doppio_rt_release_tensors(doppio_instance *instance) {
  doppio_rt_device *device = instance->device;
  doppio_rt_release_on(&instance->state_memory, device);
  doppio_rt_release_carried(instance);
  doppio_rt_release_on(&instance->arena, device);
  doppio_rt_release_slots(instance);
  doppio_rt_release_on(&instance->staging, device);
  doppio_rt_release_on(&instance->held, device);
  doppio_rt_release_on(&instance->held_late, device);
}

void doppio_rt_destroy_instance(doppio_instance *instance) {
  /* A fork has caught it in a call, so its blocks may be half replaced. */
  if (doppio_rt_enter(instance, NULL) != DOPPIO_OK)
    return;
  doppio_rt_destroy_threads(&instance->threads, &instance->allocator);
  doppio_rt_close_device(instance);
  doppio_rt_block self = instance->self;
  doppio_rt_allocator allocator = instance->allocator;
  doppio_rt_release(&self, &allocator);
}

doppio_status doppio_rt_get_working_bytes(doppio_instance *instance, size_t *out_bytes,
                                          doppio_error *error) {
  if (!out_bytes)
    return doppio_rt_fail_null(error, "out_bytes");
  DOPPIO_RT_TRY(doppio_rt_enter(instance, error));
  *out_bytes = instance->arena.capacity + doppio_rt_slot_bytes(instance);
  return doppio_rt_leave(instance, DOPPIO_OK);
}
