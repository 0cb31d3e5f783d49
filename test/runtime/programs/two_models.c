/* An application that links two builds of toy.c, and prints the first bias of each. */

#include "runtime/include/doppio.h"

#include <assert.h>
#include <stdio.h>

const doppio_model *first_model(void);
const doppio_model *second_model(void);

int main(void) {
  const doppio_model *models[] = {first_model(), second_model()};
  for (int i = 0; i < 2; ++i) {
    float bias[3];
    doppio_tensor tensor = doppio_dense_tensor(bias, DOPPIO_FLOAT, 32, 1, (int64_t[]){3});
    doppio_instance *instance;
    assert(doppio_create_instance(models[i], NULL, &instance, NULL) == DOPPIO_OK);
    assert(doppio_read_state(instance, "bias", &tensor, NULL) == DOPPIO_OK);
    printf("%g\n", bias[0]);
    doppio_destroy_instance(instance);
  }
}
