// The model is compiled again to return its nodes' values. The evaluator then goes on from the
// library's value after each node, so a node is judged by its own work and not by its operands'.

#include "tools/driver/verify/Cause.h"

#include "ir/Locations.h"
#include "tools/driver/verify/Candidate.h"
#include "tools/driver/verify/Comparison.h"
#include "tools/driver/verify/Slack.h"

using namespace mlir;

namespace doppio::verification {
namespace {

/// A probe whose values differ.
struct Finding {
  size_t probe;
  std::string details;
};

class Search {
public:
  Search(Reference &reference, const driver::PipelineOptions &options, const Trial &trial,
         const Outcome &actual, double tolerance);
  Cause run();

private:
  const Output *firstDifferent(const Outcome &expected, const Outcome &outcome) const;
  bool tryExposing(size_t count);
  Comparison compare(size_t probe, const Array &expected) const;
  std::string describe(size_t probe) const;
  Cause blame(const Finding &finding) const;
  Cause explain(const Finding &finding) const;
  Cause confirm(Cause cause, Outcome &guided) const;

  Reference &reference;
  const driver::PipelineOptions &options;
  const Trial &trial;
  const Outcome &actual;
  double tolerance;
  std::vector<Probe> probes;
  std::vector<Location> locations;
  /// Of the library that returns the most probes, and still has the difference.
  Outcome shown;
  /// Which output has the difference.
  size_t symptom;
  double leastGradient = 0;
};

} // namespace

Search::Search(Reference &reference, const driver::PipelineOptions &options, const Trial &trial,
               const Outcome &actual, double tolerance)
    : reference(reference), options(options), trial(trial), actual(actual), tolerance(tolerance),
      probes(listProbes(trial.entry)), locations(probes.size(), trial.entry->getLoc()),
      shown(actual), symptom(firstDifferent(trial.expected, actual) - actual.outputs.data()) {}

const Output *Search::firstDifferent(const Outcome &expected, const Outcome &outcome) const {
  for (auto [want, got] : llvm::zip(expected.outputs, outcome.outputs))
    if (Comparison(want, got.array, tolerance).differs())
      return &got;
  return nullptr;
}

/// Whether the difference stays when the first `count` probes are returned.
bool Search::tryExposing(size_t count) {
  StringRef entry = func::FuncOp(trial.entry).getName();
  Outcome outcome = Candidate(options, entry, ArrayRef(probes).take_front(count))
                        .call(entry, trial.inputs, trial.expected);
  if (outcome.failure)
    return false;
  // Which of many weights are off can change with the last bit of a gradient.
  const Output &want = trial.expected.outputs[symptom];
  if (want.isState ? !firstDifferent(trial.expected, outcome)
                   : !Comparison(want, outcome.outputs[symptom].array, tolerance).differs())
    return false;
  shown = std::move(outcome);
  return true;
}

Comparison Search::compare(size_t probe, const Array &expected) const {
  return {Output{.array = expected}, shown.probes[probe], tolerance,
          probes[probe].isGradient ? leastGradient : 0};
}

/// `'y' of node 'x' (Conv)`
std::string Search::describe(size_t probe) const {
  std::string node = describeNode(locations[probe]);
  if (auto place = dyn_cast<FileLineColLoc>(locations[probe]))
    node = llvm::formatv("the operation in line {0}", place.getLine());
  std::string text = probes[probe].isGradient ? "the gradient" : "the value";
  if (!probes[probe].name.empty())
    text += " '" + probes[probe].name + "'";
  return node.empty() ? text : text + " of " + node;
}

Cause Search::blame(const Finding &finding) const {
  const Probe &probe = probes[finding.probe];
  StringRef hint;
  if (probe.isGradient)
    hint =
        "\n  all forward values agree, so it arises in the backward pass, at or before this node";
  else if (probe.isDiscontinuous)
    hint = "\n  the node compares or rounds, so a near tie inside it could be the cause; try other "
           "inputs";
  return {llvm::formatv("the first difference is in {0}\n  {1}{2}", describe(finding.probe),
                        finding.details, hint)};
}

/// For a node that gives the same on both sides, from the same operands.
Cause Search::explain(const Finding &finding) const {
  const Probe &probe = probes[finding.probe];
  StringRef reason = "the node magnifies their rounding errors, or adds its own to them";
  if (probe.isGradient)
    reason =
        "one of those lies at a kink, such as a ReLU's, or the gradient magnifies their errors";
  else if (probe.isDiscontinuous)
    reason = "the node compares, sorts or rounds, and they lie on either side of a near tie";
  return {
      llvm::formatv("the first difference is in {0}\n  {1}\n  it is right for the library's own "
                    "{2}, which differ only by rounding:\n  {3}",
                    describe(finding.probe), finding.details,
                    probe.isGradient ? "forward values" : "operands", reason),
      probe.isDiscontinuous && shown.probes.size() == probes.size()};
}

/// A harmless cause was found in a library that is fused less. It must account for all that the
/// real one gives, or it would cover up a fault of fusion.
Cause Search::confirm(Cause cause, Outcome &guided) const {
  if (!cause.isHarmless || !firstDifferent(guided, actual))
    return cause;
  measureSlack(guided, reference, trial, probes, tolerance);
  for (auto [plain, want, got] : llvm::zip(trial.expected.outputs, guided.outputs, actual.outputs))
    if (Comparison found(want, got.array, tolerance);
        found.differs() && Comparison(plain, got.array, tolerance).differs())
      return {llvm::formatv("{0}\n  but that does not account for '{1}', which changes when the "
                            "library returns all values:\n  {2}\n  the cause is how nodes are "
                            "merged, or one more near tie; other inputs tell which",
                            cause.message, got.name, found.details)};
  return cause;
}

Cause Search::run() {
  // A returned value cannot stay inside a kernel, which may be where the fault is.
  for (size_t hiding = probes.size() + 1, count = probes.size(); count > shown.probes.size();
       count = (shown.probes.size() + hiding) / 2)
    if (!tryExposing(count))
      hiding = count;
  size_t count = shown.probes.size();

  Outcome plain =
      reference.call(trial.entry, trial.inputs, probes,
                     [&](size_t probe, Location at, Array &) { locations[probe] = at; });
  leastGradient = leastGradientScale(probes, plain.probes);

  std::optional<Finding> wrong;
  Outcome guided = reference.call(trial.entry, trial.inputs, ArrayRef(probes).take_front(count),
                                  [&](size_t probe, Location, Array &array) {
                                    if (wrong)
                                      return;
                                    if (Comparison found = compare(probe, array); found.differs())
                                      wrong = {probe, found.details};
                                    else
                                      array = shown.probes[probe];
                                  });
  if (wrong)
    return blame(*wrong);
  if (guided.failure)
    return {"only the evaluator refuses to go on from the library's values\n  " + *guided.failure};
  if (const Output *output = firstDifferent(guided, shown); output && count == probes.size())
    return {llvm::formatv("all nodes' values agree, so the difference arises in the last step of "
                          "the {0} '{1}', such as an optimizer's",
                          output->isState ? "state" : "result", output->name)};
  for (size_t probe = 0; probe < std::min(count, plain.probes.size()); ++probe)
    if (Comparison found = compare(probe, plain.probes[probe]); found.differs())
      return confirm(explain({probe, found.details}), guided);
  if (count < probes.size())
    return {
        llvm::formatv("the difference goes away when the library also returns {0}\n  all values "
                      "before that agree, so it comes from how the compiler merges this node "
                      "with others, which also changes their rounding",
                      describe(count))};
  return confirm({llvm::formatv("'{0}' is right for the library's own values, which differ only by "
                                "rounding:\n  its last step magnifies their errors",
                                shown.outputs[symptom].name),
                  llvm::any_of(probes, std::mem_fn(&Probe::isGradient))},
                 guided);
}

Cause findCause(Reference &reference, const driver::PipelineOptions &options, const Trial &trial,
                const Outcome &actual, double tolerance) {
  if (!reference.canBeProbed())
    return {"the library differs from the evaluator; to learn at which node, verify the model "
            "itself, or its IR after the stage 'import'"};
  return Search(reference, options, trial, actual, tolerance).run();
}

} // namespace doppio::verification
