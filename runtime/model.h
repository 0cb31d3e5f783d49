/* The model handle: the library's function table, and its description of itself. */

#ifndef DOPPIO_RUNTIME_MODEL_H
#define DOPPIO_RUNTIME_MODEL_H

#include "runtime/include/doppio.h"
#include "runtime/program.h"

struct doppio_model {
  const doppio_functions *functions;        /* first, as the public header says */
  const doppio_rt_program *_Atomic program; /* chosen before anyone has the handle */
};

doppio_status doppio_rt_find_entry(const doppio_rt_program *program, const char *name,
                                   const doppio_rt_entry **out_entry, doppio_error *error);

/* `kind` names what is counted, as in "input". */
doppio_status doppio_rt_check_index(const char *kind, size_t index, int64_t count,
                                    doppio_error *error);

#endif
