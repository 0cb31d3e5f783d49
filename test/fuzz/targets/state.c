/* A stand-in for generated code that has only state, for the target that loads checkpoints. */

#include "runtime/include/doppio.h"
#include "runtime/program.h"

#include <stddef.h>

#define SIZES(...) ((const int64_t[]){__VA_ARGS__})

static const doppio_rt_tensor state[] = {
    {"flags", DOPPIO_BOOL, 8, 1, SIZES(3)},
    {"w\xff", DOPPIO_FLOAT, 32, 2, SIZES(2, 3)},
    {"empty", DOPPIO_FLOAT, 16, 2, SIZES(0, 4)},
    {"step", DOPPIO_INT, 64},
    {"cache", DOPPIO_UINT, 8, 3, SIZES(-1, -1, -1),
     (const char *const[]){"batch", "past", "width"}},
};

const doppio_rt_program doppio_rt_this_program = {
    .name = "state",
    .compiler_version = "1.2.3",
    .cpu = "generic",
    .num_state = sizeof state / sizeof *state,
    .state = state,
    .num_carried = 1,
    .outer_axes = SIZES(1),
    .carrier = &doppio_rt_the_carrier,
};
