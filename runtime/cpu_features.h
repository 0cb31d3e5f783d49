/* Whether this machine can run the generated code. */

#ifndef DOPPIO_RUNTIME_CPU_FEATURES_H
#define DOPPIO_RUNTIME_CPU_FEATURES_H

#include "runtime/include/doppio.h"
#include "runtime/program.h"

/* A feature that cpu_features.def does not list counts as missing. */
doppio_status doppio_rt_check_cpu(const doppio_rt_program *program, doppio_error *error);

/* The first of `program` and its fallbacks that this machine can run, or else the last. */
const doppio_rt_program *doppio_rt_choose_program(const doppio_rt_program *program);

#endif
