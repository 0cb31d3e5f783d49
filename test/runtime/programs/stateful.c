/* A stand-in for generated code that has only state, of every width. Needs -DNAME, a string. */

#include "runtime/program.h"

#include <stddef.h>

#define SIZES(...) ((const int64_t[]){__VA_ARGS__})

static const doppio_rt_tensor state[] = {
    {"flags", 6, 8, 1, SIZES(3)},
    {NAME, 2, 32, 2, SIZES(2, 3)},
    {"half", 2, 16, 1, SIZES(1)},
    {"empty", 2, 32, 2, SIZES(0, 4)},
    {"step", 0, 64},
    {"bytes", 1, 8, 1, SIZES(3)},
};

const doppio_rt_program doppio_rt_this_program = {"stateful", "1.2.3", "x86-64", 0,    NULL,
                                                  0,          NULL,    6,        state};
