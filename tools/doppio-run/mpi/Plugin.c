#include "tools/doppio-run/mpi/Plugin.h"

#include "runtime/include/doppio_mpi.h"

static void start(int *out_rank, int *out_count) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, out_rank);
  MPI_Comm_size(MPI_COMM_WORLD, out_count);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

static void finish(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

const doppio_run_mpi doppio_run_mpi_1 = {start, doppio_mpi_all_reduce, finish};
