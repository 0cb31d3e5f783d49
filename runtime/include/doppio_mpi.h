/* An all-reduce over MPI, for a library that was compiled with --data-parallel. Include this after
 * the model's header, and build with mpicc:
 *
 *   options.all_reduce = doppio_mpi_all_reduce;
 *
 * The context is null for MPI_COMM_WORLD, or points to an MPI_Comm. The application initialises
 * MPI, with MPI_THREAD_FUNNELED or more if the instance has several threads. */

#ifndef DOPPIO_MPI_H
#define DOPPIO_MPI_H

#ifndef DOPPIO_H
#include "doppio.h"
#endif

#include <limits.h>
#include <mpi.h>
#include <stdio.h>

static inline doppio_status doppio_mpi_all_reduce(void *context, const doppio_tensor *tensor,
                                                  doppio_error *out_error) {
  int bits = tensor->dtype.bits;
  if (tensor->dtype.code != DOPPIO_FLOAT || (bits != 32 && bits != 64)) {
    snprintf(out_error->message, sizeof out_error->message, "MPI sums only f32 and f64");
    return DOPPIO_UNSUPPORTED;
  }

  /* MPI counts in an int. */
  for (int64_t done = 0; done < tensor->shape[0]; done += INT_MAX) {
    int64_t left = tensor->shape[0] - done;
    int code =
        MPI_Allreduce(MPI_IN_PLACE, (char *)tensor->data + tensor->byte_offset + done * (bits / 8),
                      left < INT_MAX ? (int)left : INT_MAX, bits == 32 ? MPI_FLOAT : MPI_DOUBLE,
                      MPI_SUM, context ? *(MPI_Comm *)context : MPI_COMM_WORLD);
    if (code != MPI_SUCCESS) {
      char text[MPI_MAX_ERROR_STRING];
      int length = 0;
      MPI_Error_string(code, text, &length);
      snprintf(out_error->message, sizeof out_error->message, "%.*s", length, text);
      return DOPPIO_IO_FAILED;
    }
  }
  return DOPPIO_OK;
}

#endif /* DOPPIO_MPI_H */
