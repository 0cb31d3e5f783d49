/* An application for ThreadSanitizer, linked with a model of floats and fixed sizes. Several
 * threads create instances, call their own and a shared one, and cancel the calls of all. Each call
 * that succeeds must give what a call on one thread does. */

#include "runtime/include/doppio.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { CALLERS = 2, WORKERS = 3, MAX_INPUTS = 16, ENOUGH = 6 };

/* LLVM's form of a model has no weights. */
_Alignas(64) const char doppio_rt_weights[1 << 20] = {0};

static doppio_tensor inputs[MAX_INPUTS], expected;
static size_t num_inputs, result_bytes;
static doppio_instance *instances[CALLERS + 1]; /* the last is shared */
static atomic_int finished, cancelled;

static size_t count_elements(const doppio_tensor *tensor) {
  size_t count = 1;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis)
    count *= (size_t)tensor->shape[axis];
  return count;
}

static void make_inputs(void) {
  for (doppio_tensor_info info;
       doppio_describe_input(doppio_get_model(), "run", num_inputs, &info, NULL) == DOPPIO_OK;) {
    doppio_tensor *input = &inputs[num_inputs++];
    *input = doppio_dense_tensor(NULL, DOPPIO_FLOAT, 32, info.rank, (int64_t *)info.sizes);
    float *data = input->data = malloc(count_elements(input) * sizeof(float));
    for (size_t i = count_elements(input); i--;)
      data[i] = (float)drand48() / 4 - 0.125f;
  }
}

static doppio_instance *create(int32_t threads) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = threads;
  doppio_instance *instance;
  assert(doppio_create_instance(doppio_get_model(), &options, &instance, NULL) == DOPPIO_OK);
  return instance;
}

static doppio_status call(doppio_instance *instance) {
  doppio_tensor result = expected;
  result.data = malloc(result_bytes);
  doppio_status status = doppio_run(instance, "run", inputs, num_inputs, &result, 1, NULL);
  assert(status == DOPPIO_OK ? memcmp(result.data, expected.data, result_bytes) == 0
                             : status == DOPPIO_CANCELLED || status == DOPPIO_BUSY);
  free(result.data);
  return status;
}

static void *serve(void *own) {
  for (int round = 0; round < ENOUGH / CALLERS || cancelled < ENOUGH; ++round) {
    cancelled += call(own) == DOPPIO_CANCELLED;
    call(instances[CALLERS]);
    doppio_instance *brief = create(WORKERS);
    assert(call(brief) == DOPPIO_OK);
    doppio_destroy_instance(brief);
  }
  ++finished;
  return NULL;
}

int main(void) {
  make_inputs();
  doppio_instance *alone = create(1);
  assert(doppio_run(alone, "run", inputs, num_inputs, NULL, 0, NULL) == DOPPIO_OK);
  assert(doppio_get_result(alone, 0, &expected, NULL) == DOPPIO_OK);
  result_bytes = count_elements(&expected) * sizeof(float);

  pthread_t callers[CALLERS];
  for (int i = 0; i <= CALLERS; ++i)
    instances[i] = create(WORKERS);
  for (int i = 0; i < CALLERS; ++i)
    assert(pthread_create(&callers[i], NULL, serve, instances[i]) == 0);
  while (finished < CALLERS) {
    usleep((useconds_t)(lrand48() % 5000));
    doppio_cancel(instances[lrand48() % (CALLERS + 1)], NULL);
  }
  for (int i = 0; i < CALLERS; ++i)
    pthread_join(callers[i], NULL);
  for (int i = 0; i <= CALLERS; ++i) {
    assert(call(instances[i]) == DOPPIO_OK);
    doppio_destroy_instance(instances[i]);
  }
  return 0;
}
