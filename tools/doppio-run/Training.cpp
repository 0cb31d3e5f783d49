#include "tools/doppio-run/Training.h"

#include "tools/doppio-run/Elements.h"
#include "tools/doppio-run/Interrupt.h"
#include "tools/doppio-run/ProgressBar.h"
#include "tools/doppio-run/Report.h"
#include "tools/doppio-run/Shuffle.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>

using namespace doppio::io;
using namespace doppio::npz;

namespace doppio::run {
namespace {

class Trainer {
public:
  Trainer(Instance &instance, DataSet &data, int64_t stepsDone, const Options &options,
          const Ranks &ranks);

  bool run();

private:
  int64_t countSteps() const;
  void orderSamples(int64_t epoch);
  std::optional<double> takeStep();
  EpochReport runEpoch();

  Instance &instance;
  DataSet &data;
  const Options &options;
  const Ranks &ranks;
  int64_t globalBatch, stepsPerEpoch, step, numSteps;
  std::vector<int64_t> order;
  bool interrupted = false;
};

Trainer::Trainer(Instance &instance, DataSet &data, int64_t stepsDone, const Options &options,
                 const Ranks &ranks)
    : instance(instance), data(data), options(options), ranks(ranks),
      globalBatch(data.batchSize() * ranks.count()), stepsPerEpoch(data.numSamples() / globalBatch),
      step(stepsDone), numSteps(countSteps()), order(data.numSamples()) {
  if (stepsPerEpoch == 0)
    throw Error("there are ", data.numSamples(), " samples, but one batch on each of ",
                ranks.count(), " ranks takes ", globalBatch);
  if (step < 0)
    throw Error("the count of steps so far is ", step, ", but must not be negative");
}

int64_t Trainer::countSteps() const {
  int64_t steps;
  int64_t epochs = options.epochs.value_or(options.steps ? INT64_MAX : 1);
  if (__builtin_mul_overflow(epochs, stepsPerEpoch, &steps))
    steps = INT64_MAX;
  return std::min(steps, options.steps.value_or(INT64_MAX));
}

void Trainer::orderSamples(int64_t epoch) {
  std::iota(order.begin(), order.end(), 0);
  if (options.shuffle)
    shuffle(order, options.seed.value_or(0), epoch);
}

/// Returns the loss, as a mean over the ranks, unless the step was cancelled.
std::optional<double> Trainer::takeStep() {
  int64_t first = step % stepsPerEpoch * globalBatch + ranks.index() * data.batchSize();
  if (!instance.call(data.batch(std::span(order).subspan(first, data.batchSize()))))
    return std::nullopt;
  if (ranks.count() > 1 && !instance.hasAllReduced())
    throw Error("each rank would train a model of its own; compile with --data-parallel");
  ++step;

  // What is differentiated is the sum of the loss's elements.
  ArrayView loss = instance.result(0);
  double sum = 0;
  for (size_t i = 0, count = loss.type.count(); i < count; ++i)
    sum += elementAt(loss, i);
  double mean = ranks.mean(sum);
  // The weights are lost too, and must not replace a checkpoint.
  if (std::isnan(mean))
    throw Error("the loss is NaN in step ", step,
                ", so nothing is saved; check the data, or lower --lr");
  return mean;
}

EpochReport Trainer::runEpoch() {
  auto start = std::chrono::steady_clock::now();
  int64_t firstStep = step % stepsPerEpoch;
  EpochReport report{.epoch = step / stepsPerEpoch + 1,
                     .numEpochs = (numSteps - 1) / stepsPerEpoch + 1,
                     .firstStep = firstStep,
                     .endStep = firstStep,
                     .stepsPerEpoch = stepsPerEpoch,
                     .samplesPerStep = globalBatch};
  orderSamples(step / stepsPerEpoch);
  ProgressBar bar(ranks.isFirst(), report.title(), firstStep, stepsPerEpoch);
  double totalLoss = 0;
  while (report.endStep < stepsPerEpoch && step < numSteps && !interrupted) {
    if (std::optional<double> loss = takeStep()) {
      totalLoss += *loss;
      report.loss = totalLoss / (++report.endStep - firstStep);
      bar.update(report.endStep, report.loss);
    }
    interrupted = ranks.any(wasInterrupted());
  }
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

bool Trainer::run() {
  if (step >= numSteps)
    std::clog << "doppio-run: note: nothing is left to train: " << step << " of " << numSteps
              << " steps are done, since --epochs and --steps count from the very start\n";
  else if (int64_t rest = data.numSamples() % globalBatch)
    std::clog << "doppio-run: note: each epoch leaves out " << rest << " of " << data.numSamples()
              << " samples, which do not fill a batch of " << globalBatch << '\n';

  while (step < numSteps && !interrupted) {
    EpochReport report = runEpoch();
    if (ranks.isFirst() && report.endStep > report.firstStep)
      printEpoch(std::cout, report);
  }
  return !interrupted;
}

} // namespace

bool train(Instance &instance, DataSet &data, int64_t stepsDone, const Options &options,
           const Ranks &ranks) {
  return Trainer(instance, data, stepsDone, options, ranks).run();
}

} // namespace doppio::run
