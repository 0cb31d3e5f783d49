/* Calls of the application's custom operators, which see every tensor in the host's memory. */

#include "runtime/float_mode.h"
#include "runtime/instance.h"
#include "runtime/tensor.h"

/* Each array has the inputs, and then the results. */
typedef struct custom_call {
  doppio_custom_call shown; /* first, so that the application's pointer leads here */
  doppio_rt_call *call;
  doppio_rt_operand *operands;
  doppio_tensor *tensors;
  doppio_rt_block *copies; /* of what is on a GPU */
  bool lacked_memory;
} custom_call;

static doppio_rt_tensor type_of(const custom_call *custom, size_t index) {
  const doppio_rt_operand *operand = &custom->operands[index];
  return (doppio_rt_tensor){custom->shown.name, operand->type_code, operand->type_bits,
                            operand->rank};
}

static doppio_status fail_memory(custom_call *custom, size_t bytes, doppio_error *error) {
  custom->lacked_memory = true;
  return doppio_rt_fail(error, DOPPIO_OUT_OF_MEMORY,
                        "cannot allocate %zu bytes for the custom operator '%s'", bytes,
                        custom->shown.name);
}

/* Shows the application an operand. One that has no sizes yet has no memory. */
static doppio_status describe(custom_call *custom, size_t index, doppio_error *error) {
  doppio_rt_operand *operand = &custom->operands[index];
  doppio_rt_tensor type = type_of(custom, index);
  void *data = operand->data;
  if (data && !doppio_rt_device_is_host()) {
    size_t bytes = doppio_rt_dense_bytes(&type, operand->sizes);
    if (!doppio_rt_make_room(&custom->copies[index], bytes, &custom->call->instance->allocator))
      return fail_memory(custom, bytes, error);
    data = custom->copies[index].data;
  }
  custom->tensors[index] = doppio_rt_describe_dense(&type, operand->sizes, data);
  return DOPPIO_OK;
}

static doppio_status size_result(doppio_custom_call *shown, size_t result, int32_t rank,
                                 const int64_t *sizes, doppio_error *error) {
  custom_call *custom = (custom_call *)shown;
  if (result >= shown->num_results)
    return doppio_rt_fail(error, DOPPIO_NOT_FOUND, "there is no result %zu", result);
  size_t index = shown->num_inputs + result;
  doppio_rt_operand *operand = &custom->operands[index];
  doppio_rt_tensor type = type_of(custom, index);
  doppio_tensor given = doppio_rt_describe_dense(&type, (int64_t *)sizes, NULL);
  given.ndim = rank;
  const char *open[type.rank + 1];
  for (int64_t axis = 0; axis < type.rank; ++axis)
    open[axis] = operand->sizes[axis] < 0 ? "?" : NULL;
  type.size_names = open;
  DOPPIO_RT_TRY(doppio_rt_check_type("a result of", &type, operand->sizes, &given, error));
  if (operand->slot < 0 || operand->data)
    return DOPPIO_OK;

  size_t bytes = doppio_rt_dense_bytes(&type, sizes);
  if (bytes <= INT64_MAX)
    operand->data = doppio_rt_reserve(custom->call, operand->slot, (int64_t)bytes);
  custom->call->unavailable_bytes = 0;
  if (!operand->data)
    return fail_memory(custom, bytes, error);
  memmove(operand->sizes, sizes, (size_t)rank * sizeof *sizes);
  return describe(custom, index, error);
}

static doppio_status ask_application(custom_call *custom, doppio_error *error) {
  const doppio_instance *instance = custom->call->instance;
  const char *name = custom->shown.name;
  doppio_error cause;
  cause.message[0] = '\0';
  doppio_rt_float_mode mode = doppio_rt_enter_float_mode(instance->threads.callers_mode);
  doppio_status status =
      instance->custom_operator(instance->custom_operator_context, &custom->shown, &cause);
  doppio_rt_restore_float_mode(mode);
  if (status != DOPPIO_OK)
    return doppio_rt_fail(error, custom->lacked_memory ? DOPPIO_OUT_OF_MEMORY : DOPPIO_RUN_FAILED,
                          "the custom operator '%s' failed%s%.*s", name, *cause.message ? ": " : "",
                          (int)sizeof cause.message, cause.message);
  for (size_t i = 0; i < custom->shown.num_results; ++i) {
    size_t index = custom->shown.num_inputs + i;
    if (custom->operands[index].slot >= 0 && !custom->operands[index].data)
      return doppio_rt_fail(error, DOPPIO_RUN_FAILED,
                            "the custom operator '%s' has not chosen the sizes of result %zu; "
                            "call doppio_size_result",
                            name, i);
  }
  return DOPPIO_OK;
}

static doppio_status run(custom_call *custom, doppio_error *error) {
  const doppio_instance *instance = custom->call->instance;
  doppio_rt_device *device = instance->device;
  if (!instance->custom_operator)
    return doppio_rt_fail(error, DOPPIO_INVALID_ARGUMENT,
                          "the model has the custom operator '%s', but no function for it; set "
                          "custom_operator in the instance's options, or operators= in Python",
                          custom->shown.name);
  size_t num_inputs = custom->shown.num_inputs, count = num_inputs + custom->shown.num_results;
  for (size_t i = 0; i < count; ++i)
    DOPPIO_RT_TRY(describe(custom, i, error));
  if (doppio_rt_device_is_host())
    return ask_application(custom, error);

  for (size_t i = 0; i < num_inputs; ++i)
    doppio_rt_copy_out(&custom->tensors[i], custom->operands[i].data, device);
  /* The application must not see the values of a call that a kernel has refused. */
  DOPPIO_RT_TRY(doppio_rt_wait_on(device));
  DOPPIO_RT_TRY(ask_application(custom, error));
  for (size_t i = num_inputs; i < count; ++i)
    doppio_rt_copy_in(&custom->tensors[i], custom->operands[i].data, device);
  return doppio_rt_wait_on(device);
}

const char *doppio_rt_call_operator(void *opaque_call, const char *name,
                                    doppio_rt_operand *operands, int64_t num_inputs,
                                    int64_t num_results) {
  doppio_rt_call *call = opaque_call;
  int64_t count = num_inputs + num_results;
  doppio_tensor tensors[count + 1];
  doppio_rt_block copies[count + 1];
  memset(copies, 0, sizeof copies);
  custom_call custom = {.shown = {sizeof custom.shown, name, tensors, (size_t)num_inputs,
                                  tensors + num_inputs, (size_t)num_results, size_result},
                        call,
                        operands,
                        tensors,
                        copies};
  doppio_status status = run(&custom, call->error);
  for (int64_t i = 0; i < count; ++i)
    doppio_rt_release(&copies[i], &call->instance->allocator);
  return status == DOPPIO_OK ? NULL : doppio_rt_refuse(call, status);
}
