// Passes over a data set. A step's samples follow from the step's number and the flags alone, so a
// run that is resumed sees what it would have seen without stopping.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_TRAINING_H
#define DOPPIO_TOOLS_DOPPIO_RUN_TRAINING_H

#include "tools/doppio-run/DataSet.h"
#include "tools/doppio-run/Instance.h"
#include "tools/doppio-run/Options.h"
#include "tools/doppio-run/Ranks.h"

namespace doppio::run {

/// Starts after `stepsDone` steps, and prints a line for each epoch. Returns false if it was
/// interrupted.
bool train(Instance &instance, DataSet &data, int64_t stepsDone, const Options &options,
           const Ranks &ranks);

} // namespace doppio::run

#endif
