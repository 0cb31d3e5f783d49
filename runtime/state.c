#include "runtime/state.h"

#include "runtime/instance.h"
#include "runtime/tensor.h"

size_t doppio_rt_state_bytes(const doppio_rt_tensor *state) {
  return doppio_rt_dense_bytes(state, state->sizes);
}

int64_t doppio_rt_find_state(const doppio_rt_program *program, const char *name) {
  for (int64_t i = 0; i < program->num_state; ++i)
    if (strcmp(program->state[i].name, name) == 0)
      return i;
  return -1;
}

doppio_status doppio_rt_init_state(doppio_instance *instance, doppio_error *error) {
  const doppio_rt_program *program = instance->program;
  size_t total = 0;
  for (int64_t i = 0; i < program->num_state; ++i)
    total = doppio_rt_offset_after(total, doppio_rt_state_bytes(&program->state[i]));
  if (!doppio_rt_make_room(&instance->state_memory, total))
    return doppio_rt_fail(error, DOPPIO_OUT_OF_MEMORY, "cannot allocate %zu bytes for the state",
                          total);

  size_t offset = 0;
  for (int64_t i = 0; i < program->num_state; ++i) {
    const doppio_rt_tensor *state = &program->state[i];
    size_t bytes = doppio_rt_state_bytes(state);
    if (bytes == 0)
      instance->state[i] = NULL;
    else if (state->initial)
      instance->state[i] = memcpy(instance->state_memory.data + offset, state->initial, bytes);
    else
      instance->state[i] = memset(instance->state_memory.data + offset, 0, bytes);
    offset = doppio_rt_offset_after(offset, bytes);
  }
  return DOPPIO_OK;
}

static doppio_status transfer(doppio_instance *instance, const char *name,
                              const doppio_tensor *tensor, bool to_caller, doppio_error *error) {
  if (!name)
    return doppio_rt_fail_null(error, "the state's name");
  if (!tensor)
    return doppio_rt_fail_null(error, to_caller ? "destination" : "source");
  int64_t index = doppio_rt_find_state(instance->program, name);
  if (index < 0)
    return doppio_rt_fail(error, DOPPIO_NOT_FOUND, "the model has no state '%s'", name);
  const doppio_rt_tensor *state = &instance->program->state[index];
  DOPPIO_RT_TRY(doppio_rt_check_type("state", state, state->sizes, tensor, error));
  DOPPIO_RT_TRY(doppio_rt_check_buffer("state", state, tensor, to_caller, error));
  if (to_caller)
    doppio_rt_copy_from_dense(tensor, instance->state[index]);
  else
    doppio_rt_copy_to_dense(tensor, instance->state[index]);
  return DOPPIO_OK;
}

doppio_status doppio_rt_read_state(doppio_instance *instance, const char *name,
                                   const doppio_tensor *destination, doppio_error *error) {
  DOPPIO_RT_TRY(doppio_rt_enter(instance, error));
  return doppio_rt_leave(instance, transfer(instance, name, destination, true, error));
}

doppio_status doppio_rt_write_state(doppio_instance *instance, const char *name,
                                    const doppio_tensor *source, doppio_error *error) {
  DOPPIO_RT_TRY(doppio_rt_enter(instance, error));
  return doppio_rt_leave(instance, transfer(instance, name, source, false, error));
}
