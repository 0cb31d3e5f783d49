#include "tools/driver/verify/Verify.h"

#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "tools/driver/verify/Candidate.h"
#include "tools/driver/verify/Slack.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace doppio::verification {
namespace {

class Verifier {
public:
  Verifier(const VerifyOptions &options, function_ref<void(const Report &)> report,
           function_ref<void(const Cause &)> explain);
  void run();

private:
  void prepareTrials(const Candidate &library);
  void check(const Candidate &library, const driver::PipelineOptions &compiled, Trial &trial);

  const VerifyOptions &options;
  function_ref<void(const Report &)> report;
  function_ref<void(const Cause &)> explain;
  Reference reference;
  SmallVector<func::FuncOp> entries;
  /// The libraries for all CPUs share them.
  std::vector<Trial> trials;
};

} // namespace

Verifier::Verifier(const VerifyOptions &options, function_ref<void(const Report &)> report,
                   function_ref<void(const Cause &)> explain)
    : options(options), report(report), explain(explain), reference(options),
      entries(reference.entries()) {
  if (options.entry.empty())
    return;
  auto names = llvm::map_to_vector(entries, [](func::FuncOp entry) { return entry.getName(); });
  llvm::erase_if(entries, [&](func::FuncOp entry) { return entry.getName() != options.entry; });
  if (entries.empty())
    fail("the library has no entry '{0}'; it has '{1}'{2}", options.entry,
         llvm::join(names, "', '"), didYouMean(options.entry, names));
}

void Verifier::prepareTrials(const Candidate &library) {
  for (func::FuncOp entry : entries) {
    options.progress("evaluate", 0.9);
    trials.push_back(prepareTrial(reference, entry, library.inputNames(entry.getName()),
                                  options.inputs, options.stages.entries.seed));
    if (const Outcome &expected = trials.back().expected;
        !expected.failure && !hasNumbers(expected))
      options.source.warn(("all that '" + entry.getName() +
                           "' gives is empty or NaN, which shows little; try other --inputs")
                              .str());
  }
}

void Verifier::check(const Candidate &library, const driver::PipelineOptions &compiled,
                     Trial &trial) {
  const Outcome &expected = trial.expected;
  StringRef entry = trial.entry.getName();
  Outcome actual = library.call(entry, trial.inputs, expected);
  if (actual.failure && expected.failure)
    fail("the library and the evaluator both refuse these inputs of '{0}'\n  {1}", entry,
         *actual.failure);
  if (actual.failure || expected.failure)
    return explain({llvm::formatv("only the {0} refuses these inputs of '{1}'\n  {2}",
                                  actual.failure ? "library" : "evaluator", entry,
                                  actual.failure ? *actual.failure : *expected.failure)});

  Report call{.entry = entry,
              .processor = library.processor(),
              .inputs = trial.inputs,
              .outputs = actual.outputs,
              .tolerance = options.tolerance.value_or(defaultTolerance(trial.entry))};
  auto differs = [&] {
    call.comparisons.clear();
    for (auto [want, got] : llvm::zip(expected.outputs, actual.outputs))
      call.comparisons.emplace_back(want, got.array, call.tolerance);
    return llvm::any_of(call.comparisons, std::mem_fn(&Comparison::differs));
  };
  // The slack takes two more runs of the evaluator, so it waits until it is needed.
  if (differs() && !std::exchange(trial.hasSlack, true))
    measureSlack(trial.expected, reference, trial, trial.gradients, call.tolerance);
  if (!differs())
    return report(call);
  Cause cause = findCause(reference, compiled, trial, actual, call.tolerance);
  call.isExplained = cause.isHarmless;
  report(call);
  explain(cause);
}

void Verifier::run() {
  std::optional<std::string> obstacle;
  for (size_t level = 0; level < std::max<size_t>(options.cpus.size(), 1); ++level) {
    driver::PipelineOptions compiled = static_cast<const driver::PipelineOptions &>(options);
    if (!options.cpus.empty())
      compiled.cpus = {options.cpus[level]};
    Candidate library(compiled, options.keptLibrary);
    obstacle = library.findObstacle();
    if (obstacle && options.cpus.size() > 1)
      options.source.warn("the code for " + options.cpus[level] + " is not verified: " + *obstacle);
    if (obstacle)
      continue;
    if (trials.empty())
      prepareTrials(library);
    for (Trial &trial : trials)
      check(library, compiled, trial);
  }
  if (obstacle && trials.empty())
    fail("the library cannot run on this machine: {0}", *obstacle);
}

void verify(const VerifyOptions &options, function_ref<void(const Report &)> report,
            function_ref<void(const Cause &)> explain) {
  try {
    Verifier(options, report, explain).run();
  } catch (const io::Error &error) {
    fail("{0}", error.what());
  }
}

} // namespace doppio::verification
