#include "runtime/model.h"

#include "runtime/call.h"
#include "runtime/cancel.h"
#include "runtime/carried.h"
#include "runtime/checkpoint.h"
#include "runtime/cpu_features.h"
#include "runtime/error.h"
#include "runtime/instance.h"
#include "runtime/state.h"
#include "runtime/tensor.h"

doppio_status doppio_rt_find_entry(const doppio_rt_program *program, const char *name,
                                   const doppio_rt_entry **out_entry, doppio_error *error) {
  if (!name)
    return doppio_rt_fail_null(error, "the entry's name");
  for (int64_t i = 0; i < program->num_entries; ++i) {
    if (strcmp(program->entries[i].name, name) == 0) {
      *out_entry = &program->entries[i];
      return DOPPIO_OK;
    }
  }
  doppio_rt_fail(error, DOPPIO_NOT_FOUND, "the model has no entry '%s'; it has", name);
  for (int64_t i = 0; i < program->num_entries; ++i)
    doppio_rt_append(error, "%s '%s'", i ? "," : "", program->entries[i].name);
  return DOPPIO_NOT_FOUND;
}

doppio_status doppio_rt_check_index(const char *kind, size_t index, int64_t count,
                                    doppio_error *error) {
  if (index < (size_t)count)
    return DOPPIO_OK;
  return doppio_rt_fail(error, DOPPIO_NOT_FOUND, "there is no %s with index %zu; the count is %zu",
                        kind, index, (size_t)count);
}

/* The caller's struct is shorter or longer than ours if its header is older or newer. */
static doppio_status give_info(const void *info, size_t size, size_t out_size, void *out_info,
                               doppio_error *error) {
  if (!out_info)
    return doppio_rt_fail_null(error, "out_info");
  memset(out_info, 0, out_size);
  memcpy(out_info, info, size < out_size ? size : out_size);
  return DOPPIO_OK;
}

static doppio_status describe_model(const doppio_model *model, size_t info_size,
                                    doppio_model_info *out_info, doppio_error *error) {
  const doppio_rt_program *program = model->program;
  doppio_model_info info = {program->name,
                            program->compiler_version,
                            program->cpu,
                            (size_t)program->num_entries,
                            (size_t)program->num_state,
                            doppio_rt_device_type};
  return give_info(&info, sizeof info, info_size, out_info, error);
}

static doppio_status describe_entry(const doppio_model *model, size_t index, size_t info_size,
                                    doppio_entry_info *out_info, doppio_error *error) {
  DOPPIO_RT_TRY(doppio_rt_check_index("entry", index, model->program->num_entries, error));
  const doppio_rt_entry *entry = &model->program->entries[index];
  doppio_entry_info info = {entry->name, (size_t)entry->num_inputs, (size_t)entry->num_results};
  return give_info(&info, sizeof info, info_size, out_info, error);
}

static doppio_status describe_tensor(const char *kind, const doppio_rt_tensor *tensors,
                                     int64_t count, size_t index, size_t info_size,
                                     doppio_tensor_info *out_info, doppio_error *error) {
  DOPPIO_RT_TRY(doppio_rt_check_index(kind, index, count, error));
  const doppio_rt_tensor *tensor = &tensors[index];
  doppio_tensor_info info = {tensor->name, doppio_rt_dtype(tensor), (int32_t)tensor->rank,
                             tensor->sizes, tensor->size_names};
  return give_info(&info, sizeof info, info_size, out_info, error);
}

static doppio_status describe_input(const doppio_model *model, const char *entry_name, size_t index,
                                    size_t info_size, doppio_tensor_info *out_info,
                                    doppio_error *error) {
  const doppio_rt_entry *entry;
  DOPPIO_RT_TRY(doppio_rt_find_entry(model->program, entry_name, &entry, error));
  return describe_tensor("input", entry->inputs, entry->num_inputs, index, info_size, out_info,
                         error);
}

static doppio_status describe_result(const doppio_model *model, const char *entry_name,
                                     size_t index, size_t info_size, doppio_tensor_info *out_info,
                                     doppio_error *error) {
  const doppio_rt_entry *entry;
  DOPPIO_RT_TRY(doppio_rt_find_entry(model->program, entry_name, &entry, error));
  return describe_tensor("result", entry->results, entry->num_results, index, info_size, out_info,
                         error);
}

static doppio_status describe_state(const doppio_model *model, size_t index, size_t info_size,
                                    doppio_tensor_info *out_info, doppio_error *error) {
  return describe_tensor("state tensor", model->program->state, model->program->num_state, index,
                         info_size, out_info, error);
}

static const doppio_functions functions = {
    .abi_version = DOPPIO_ABI_VERSION,
    .struct_size = sizeof functions,
    .describe_model = describe_model,
    .describe_entry = describe_entry,
    .describe_input = describe_input,
    .describe_result = describe_result,
    .describe_state = describe_state,
    .create_instance = doppio_rt_create_instance,
    .destroy_instance = doppio_rt_destroy_instance,
    .run = doppio_rt_run,
    .get_result = doppio_rt_get_result,
    .get_result_sizes = doppio_rt_get_result_sizes,
    .get_arena_bytes = doppio_rt_get_arena_bytes,
    .read_state = doppio_rt_read_state,
    .write_state = doppio_rt_write_state,
    .get_working_bytes = doppio_rt_get_working_bytes,
    .save_checkpoint = doppio_rt_save_checkpoint,
    .load_checkpoint = doppio_rt_load_checkpoint,
    .reset_carried = doppio_rt_reset_carried,
    .get_state_sizes = doppio_rt_get_state_sizes,
    .cancel = doppio_rt_cancel,
};

/* A constructor could run after one of the application's that calls this. Threads that race here
 * make the same choice. */
const doppio_model *doppio_rt_model(void) {
  static doppio_model model = {&functions};
  if (!model.program)
    model.program = doppio_rt_choose_program(&doppio_rt_this_program);
  return &model;
}

__attribute__((visibility("default"))) const doppio_model *doppio_get_model(void) {
  return doppio_rt_model();
}
