#include "tools/doppio-run/Command.h"

#include "tools/doppio-run/Benchmark.h"
#include "tools/doppio-run/Inputs.h"
#include "tools/doppio-run/Instance.h"
#include "tools/doppio-run/Interrupt.h"
#include "tools/doppio-run/Profile.h"
#include "tools/doppio-run/Report.h"
#include "tools/doppio-run/Training.h"
#include "tools/io/AtomicFile.h"

#include <algorithm>
#include <csignal>
#include <iostream>

using namespace doppio::io;
using namespace doppio::npz;

namespace doppio::run {
namespace {

constexpr char stepState[] = "optimizer.step", learningRateState[] = "optimizer.learning_rate",
               seedState[] = "random.seed";

/// Hours of training must not end in finding that the folder is missing.
void checkIsWritable(const std::string &path, bool mayBePipeOrDevice) {
  std::error_code ignored;
  if (!std::filesystem::is_other(path, ignored))
    aboutFile(path, [&] { AtomicFile neverCommitted(path); });
  else if (!mayBePipeOrDevice)
    aboutFile(path, [] { throw Error("this is not a regular file"); });
}

class Command {
public:
  Command(const Options &options, const Ranks &ranks)
      : options(options), ranks(ranks), model(options.library),
        entry(model.findEntry(options.entry)),
        instance(model, entry, options.threads, options.device, ranks,
                 options.profile ? Profiler::observe : nullptr, &profiler) {}

  void run();

private:
  void checkFlags() const;
  std::vector<Array> loadInputs() const;
  void prepareState();
  void runBenchmark(std::span<const doppio_tensor> inputs);
  void report(const Timing &timing) const;
  bool repeatCalls(std::span<const doppio_tensor> inputs);
  bool trainOn(std::vector<Array> arrays);
  void writeFiles(bool complete) const;

  const Options &options;
  const Ranks &ranks;
  Model model;
  Entry entry;
  Profiler profiler;
  Instance instance;
};

void Command::checkFlags() const {
  if (options.learningRate && !model.hasState(learningRateState))
    throw UsageError("--lr needs a library that was compiled with --optimizer");
  if (!options.trains())
    return;
  if (model.info().num_state == 0)
    throw UsageError("the library has nothing to train; compile it with --optimizer");
  if (entry.name != model.findEntry(std::nullopt).name || entry.results.empty())
    throw UsageError("entry '", entry.name, "' does not train; leave out --entry");
}

std::vector<Array> Command::loadInputs() const {
  if (options.inputs)
    return aboutFile(*options.inputs, [&] { return readInputs(*options.inputs, entry); });
  if (!entry.inputs.empty())
    throw UsageError("entry '", entry.name, "' has inputs; give them with --inputs FILE.npz",
                     listInputs(entry));
  return {};
}

void Command::prepareState() {
  if (options.load)
    instance.load(*options.load);
  if (options.learningRate)
    instance.write(learningRateState, *options.learningRate);
  if (model.hasState(seedState)) {
    // The first rank keeps the seed itself, so a checkpoint gives every rank its own again. The
    // step is large, or a rank would repeat one of a run whose seed is a little larger.
    constexpr uint64_t stepBetweenRanks = 0x9e3779b97f4a7c15;
    uint64_t seed = options.seed.value_or(instance.readInteger(seedState));
    instance.write(seedState, int64_t(seed + ranks.index() * stepBetweenRanks));
  }
}

void Command::runBenchmark(std::span<const doppio_tensor> inputs) {
  // Carried state may grow with each call, so each starts from what there is now.
  std::vector<std::pair<const char *, Array>> start;
  for (const doppio_tensor_info &state : model.state())
    if (std::ranges::count(state.sizes, state.sizes + state.rank, -1))
      start.emplace_back(state.name, instance.read(state));
  Work work{[&] { instance.call(inputs); }, nullptr, [&] { profiler.reset(); }};
  if (!start.empty() || options.profile)
    work.prepare = [&] {
      profiler.finishCall();
      for (auto &[name, array] : start)
        instance.write(name, array);
    };
  Timing timing = benchmark(work, options.repeat.value_or(1), ranks);
  profiler.finishCall();
  if (ranks.isFirst())
    report(timing);
}

void Command::report(const Timing &timing) const {
  const char *name = model.info().name;
  if (options.json) {
    printTimingAsJson(std::cout, name, entry.name, timing, instance.workingBytes(),
                      options.profile ? profileAsJson(profiler.kernels(), timing.mean) : "");
    return;
  }
  printTiming(std::cout, name, entry.name, timing, instance.workingBytes());
  if (options.profile)
    printProfile(std::cout, profiler.kernels(), timing.mean);
}

/// Returns false if it was interrupted.
bool Command::repeatCalls(std::span<const doppio_tensor> inputs) {
  for (int64_t i = 0; i < options.repeat.value_or(1); ++i) {
    if (!instance.call(inputs) || (options.save && ranks.any(wasInterrupted())))
      return false;
  }
  if (!options.outputs && ranks.isFirst())
    printResults(std::cout, instance.results());
  return true;
}

bool Command::trainOn(std::vector<Array> arrays) {
  DataSet data = aboutFile(options.inputs.value_or(""),
                           [&] { return DataSet(entry, std::move(arrays), options.batchSize); });
  bool countsSteps = model.hasState(stepState);
  if (options.load && !countsSteps)
    std::clog << options.library << ": note: starting at the first batch, since there is no state '"
              << stepState << "'\n";
  return train(instance, data, countsSteps ? instance.readInteger(stepState) : 0, options, ranks);
}

/// The checkpoint comes last, so that a command that failed can be repeated from the same state.
void Command::writeFiles(bool complete) const {
  if (options.outputs && complete)
    aboutFile(*options.outputs, [&] { writeNpz(*options.outputs, instance.results()); });
  if (options.trace)
    aboutFile(*options.trace, [&] {
      writeTrace(*options.trace, model.info().name + (", entry " + entry.name),
                 profiler.fastestCall());
    });
  if (options.save)
    instance.save(*options.save);
  if (options.save && !complete)
    std::clog << "doppio-run: interrupted; go on with --resume " << *options.save << '\n';
}

void Command::run() {
  checkFlags();
  if (options.save && ranks.isFirst())
    checkIsWritable(*options.save, false);
  if (options.outputs && ranks.isFirst())
    checkIsWritable(*options.outputs, true);
  if (options.trace && ranks.isFirst())
    checkIsWritable(*options.trace, true);
  std::vector<Array> arrays = loadInputs();
  prepareState();

  if (options.save && !options.bench) {
    deferInterrupts();
    // Other ranks would wait for the sums of a step that this one has given up.
    if (ranks.count() == 1)
      instance.cancelWhen(wasInterrupted);
    // Ctrl-C also ends a program such as `tee` that reads what is printed.
    std::signal(SIGPIPE, SIG_IGN);
  }
  bool complete = true;
  if (options.bench)
    runBenchmark(asTensors(arrays));
  else
    complete = options.trains() ? trainOn(std::move(arrays)) : repeatCalls(asTensors(arrays));

  // A command that fails leaves no file, but lines of progress are not worth the training.
  if (complete && !options.trains())
    flushStandardOutput();
  if (ranks.isFirst())
    writeFiles(complete);
}

} // namespace

void runCommand(const Options &options, const Ranks &ranks) {
  aboutFile(options.library, [&] { Command(options, ranks).run(); });
}

} // namespace doppio::run
