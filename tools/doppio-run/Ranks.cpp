#include "tools/doppio-run/Ranks.h"

#include "tools/doppio-run/mpi/Plugin.h"
#include "tools/io/Error.h"

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>

using namespace doppio::io;

namespace doppio::run {
namespace {

/// As Open MPI's launcher says, or MPICH's.
long countLaunchedRanks() {
  for (const char *variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})
    if (const char *value = std::getenv(variable))
      return std::strtol(value, nullptr, 10);
  return 1;
}

const doppio_run_mpi *loadPlugin() {
  auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("doppio-run-mpi.so");
  // MPI's own plug-ins look for its symbols among the global ones.
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void *plugin = library ? dlsym(library, "doppio_run_mpi_1") : nullptr;
  if (!plugin)
    throw Error(
        "cannot use MPI: ", dlerror(),
        "\n  doppio-run-mpi.so is built where MPI is installed, and belongs beside doppio-run");
  return static_cast<const doppio_run_mpi *>(plugin);
}

} // namespace

Ranks::Ranks() {
  long launched = countLaunchedRanks();
  if (launched <= 1)
    return;
  mpi = loadPlugin();
  mpi->start(&ownIndex, &numRanks);
  if (numRanks != launched)
    throw Error("the launcher started ", launched, " ranks, but MPI has ", numRanks,
                "; use the mpirun of the MPI that doppio-run-mpi.so was built with");
}

doppio_status Ranks::sum(const doppio_tensor &tensor, doppio_error &error) const {
  return mpi ? mpi->all_reduce(nullptr, &tensor, &error) : DOPPIO_OK;
}

double Ranks::mean(double value) const {
  doppio_error error;
  int64_t size = 1;
  if (sum(doppio_dense_tensor(&value, DOPPIO_FLOAT, 64, 1, &size), error) != DOPPIO_OK)
    throw Error("the all-reduce failed: ", error.message);
  return value / numRanks;
}

void Ranks::finish() const {
  if (mpi)
    mpi->finish();
}

} // namespace doppio::run
