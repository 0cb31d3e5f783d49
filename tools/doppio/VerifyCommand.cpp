#include "ir/evaluator/Bindings.h"
#include "tools/doppio/Commands.h"
#include "tools/doppio/ModelFlags.h"
#include "tools/doppio/Progress.h"
#include "tools/doppio/Text.h"
#include "tools/driver/verify/Verify.h"
#include "tools/io/Utf8.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace doppio::verification;

namespace doppio {
namespace {

template <typename Value>
using Flag = FlagOf<cl::opt<Value>, verifyCommand>;

Flag<std::string> inputs("inputs", cl::value_desc("file.npz"),
                         cl::desc("Arrays by name; other inputs are random, from --seed"));
Flag<std::string> entry("entry", cl::value_desc("name"),
                        cl::desc("Verify only this entry (default: all)"));
Flag<double> tolerance("tolerance", cl::value_desc("number"),
                       cl::desc("The largest relative error (default: 1e-3 for float32)"));
Flag<std::string> keptLibrary("keep-library", cl::Hidden,
                              cl::desc("For tests: leave the library at this path"));

} // namespace

static std::string errorText(const Comparison &comparison, bool isExplained) {
  std::string text = formatv("error {0:e1}", comparison.error);
  if (!comparison.differs())
    return comparison.error == 0 ? "equal" : text;
  std::string verdict = isExplained ? "explained by the note" : "DIFFERS";
  return std::isinf(comparison.error) ? verdict : text + "  " + verdict;
}

/// Each result has a row. Of the state, which can be hundreds of tensors, only the worst have.
static void printReport(const Report &report) {
  constexpr size_t kStatesShown = 5;
  std::vector<TableRow> rows;
  for (const Input &input : report.inputs)
    rows.push_back(
        {"input", input.name, specOf(input.array).str(), input.isRandom ? "random" : "given"});
  auto addRow = [&](size_t i) {
    const Output &output = report.outputs[i];
    rows.push_back({output.isState ? "state" : "result", output.name, specOf(output.array).str(),
                    errorText(report.comparisons[i], report.isExplained)});
  };
  std::vector<size_t> states;
  for (auto [i, output] : enumerate(report.outputs))
    if (output.isState)
      states.push_back(i);
    else
      addRow(i);
  stable_sort(states, [&](size_t a, size_t b) {
    return report.comparisons[a].error > report.comparisons[b].error;
  });
  for_each(ArrayRef(states).take_front(kStatesShown), addRow);
  if (states.size() > kStatesShown)
    rows.push_back({"state", formatv("and {0} more, none worse", states.size() - kStatesShown)});
  outs() << formatv("entry '{0}' for {1}, with a tolerance of {2:e1}\n",
                    io::printable(report.entry), report.processor, report.tolerance);
  printTable(outs(), rows, /*indent=*/2);
  outs().flush();
}

ExitStatus runVerifyCommand() {
  if (std::string problem = findWrongModelFlags(); !problem.empty())
    return refuseCall(verifyCommand(), problem);
  if (!std::isfinite(tolerance) || tolerance < 0)
    return refuseCall(verifyCommand(), "--tolerance must be a finite number, and at least 0");
  VerifyOptions options{readModelFlags(), inputs, entry};
  options.keptLibrary = keptLibrary;
  if (tolerance.getNumOccurrences())
    options.tolerance = tolerance;
  return reportingErrors(options.source.model, [&] {
    Progress progress(options);
    ExitStatus status = kSuccess;
    bool isExplained = false;
    verify(
        options,
        [&](const Report &report) {
          options.progress("", 1);
          printReport(report);
        },
        [&](const Cause &cause) {
          options.progress("", 1);
          printMessage(options.source.model, cause.isHarmless ? "note" : "error", cause.message);
          isExplained |= cause.isHarmless;
          if (!cause.isHarmless)
            status = kError;
        });
    options.progress("", 1);
    if (status == kSuccess)
      outs() << "the library agrees with the evaluator" << (isExplained ? " at each node\n" : "\n");
    return status;
  });
}

} // namespace doppio
