// The processes that mpirun started together. Outside mpirun there is one, and no MPI is loaded.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_RANKS_H
#define DOPPIO_TOOLS_DOPPIO_RUN_RANKS_H

#include "runtime/include/doppio.h"

struct doppio_run_mpi;

namespace doppio::run {

class Ranks {
public:
  Ranks();
  Ranks(const Ranks &) = delete;
  Ranks &operator=(const Ranks &) = delete;

  int index() const { return ownIndex; }
  int count() const { return numRanks; }

  /// The one that prints and writes files.
  bool isFirst() const { return ownIndex == 0; }

  /// Every rank must make the same calls of these, in the same order.
  doppio_status sum(const doppio_tensor &tensor, doppio_error &error) const;
  double mean(double value) const;
  bool any(bool condition) const { return mean(condition) != 0; }

  /// A rank that fails must not call this: it would wait for ranks that wait for its sums. When it
  /// exits instead, mpirun ends them all.
  void finish() const;

private:
  const doppio_run_mpi *mpi = nullptr;
  int ownIndex = 0, numRanks = 1;
};

} // namespace doppio::run

#endif
