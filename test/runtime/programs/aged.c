/* A whole library from before the option `observer`, for the device -DDEVICE. */

#include "runtime/include/doppio.h"

#ifndef DEVICE
#define DEVICE DOPPIO_DEVICE_CPU
#endif

static doppio_status describe_model(const doppio_model *model, size_t size, doppio_model_info *info,
                                    doppio_error *error) {
  *info = (doppio_model_info){"aged", "0.1.0", "x86-64", 1, 0, DEVICE};
  return DOPPIO_OK;
}

static doppio_status describe_entry(const doppio_model *model, size_t index, size_t size,
                                    doppio_entry_info *info, doppio_error *error) {
  *info = (doppio_entry_info){"run"};
  return DOPPIO_OK;
}

static doppio_status create_instance(const doppio_model *model,
                                     const doppio_instance_options *options,
                                     doppio_instance **instance, doppio_error *error) {
  *instance = (doppio_instance *)model;
  return options->observer || options->observer_context ? DOPPIO_UNSUPPORTED : DOPPIO_OK;
}

static doppio_status run(doppio_instance *instance, const char *entry, const doppio_tensor *inputs,
                         size_t num_inputs, const doppio_tensor *results, size_t num_results,
                         doppio_error *error) {
  return DOPPIO_OK;
}

static void destroy_instance(doppio_instance *instance) {}

const doppio_model *doppio_get_model(void) {
  static const doppio_functions functions = {.abi_version = DOPPIO_ABI_VERSION,
                                             .struct_size = sizeof functions,
                                             .describe_model = describe_model,
                                             .describe_entry = describe_entry,
                                             .create_instance = create_instance,
                                             .destroy_instance = destroy_instance,
                                             .run = run};
  static const doppio_functions *const model = &functions;
  return (const doppio_model *)&model;
}
