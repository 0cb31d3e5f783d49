/* What doppio-run-mpi.so offers. Being a file of its own, it lets doppio-run start without MPI. */

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_MPI_PLUGIN_H
#define DOPPIO_TOOLS_DOPPIO_RUN_MPI_PLUGIN_H

#include "runtime/include/doppio.h"

typedef struct doppio_run_mpi {
  /* MPI itself explains a failure to start, and ends the process. */
  void (*start)(int *out_rank, int *out_count);
  doppio_all_reduce all_reduce;
  /* Waits for all ranks. */
  void (*finish)(void);
} doppio_run_mpi;

/* The plug-in's one export. */
extern const doppio_run_mpi doppio_run_mpi_1;

#endif
