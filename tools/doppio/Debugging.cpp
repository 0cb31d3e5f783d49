#include "tools/doppio/Debugging.h"

#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "mlir/IR/AsmState.h"
#include "passes/Remarks.h"
#include "tools/doppio/Commands.h"
#include "tools/driver/Listing.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace doppio {
namespace {

// Named as mlir-opt's, which doppio-opt has.
using Filter = GroupedFlag<FlagGroup::Debugging, cl::opt<std::string>, compileCommand>;
Filter allRemarks("remarks-filter", cl::value_desc("regex"),
                  cl::desc("Explain the decisions about fusion, attention or winograd"));
Filter missedRemarks("remarks-filter-missed", cl::value_desc("regex"),
                     cl::desc("Likewise, but only what was declined, and why"));
Filter passedRemarks("remarks-filter-passed", cl::value_desc("regex"),
                     cl::desc("Likewise, but only what was done"));

} // namespace

void registerMlirFlags() {
  mlir::registerAsmPrinterCLOptions();
  mlir::registerMLIRContextCLOptions();
  mlir::registerPassManagerCLOptions();
  mlir::registerDefaultTimingManagerCLOptions();
}

static cl::Option &mlirFlag(StringRef name) { return *cl::getRegisteredOptions().lookup(name); }

bool printsBetweenPasses() {
  return any_of(std::array{"before", "before-all", "after", "after-all", "after-failure"},
                [](StringRef when) {
                  return mlirFlag(("mlir-print-ir-" + when).str()).getNumOccurrences() > 0;
                });
}

std::string findWrongRemarkFlags() {
  for (const Filter *filter : {&allRemarks, &missedRemarks, &passedRemarks}) {
    if (!filter->getNumOccurrences())
      continue;
    Regex whole("^(" + filter->getValue() + ")$");
    std::string problem;
    if (!Regex(filter->getValue()).isValid(problem))
      return formatv("--{0} takes a regular expression: {1}", filter->ArgStr, problem);
    if (none_of(kRemarkCategories, [&](StringRef category) { return whole.match(category); }))
      return formatv("--{0} matches none of {1}{2}", filter->ArgStr, join(kRemarkCategories, ", "),
                     didYouMean(filter->getValue(), kRemarkCategories));
  }
  return "";
}

/// MLIR's printer of IR between passes takes its limits from the command line alone, and now.
static void applyMlirFlags(mlir::PassManager &passes, bool keepWeights) {
  SmallVector<cl::Option *> borrowed;
  scope_exit giveBack([&] { for_each(borrowed, std::mem_fn(&cl::Option::reset)); });
  auto setDefault = [&](StringRef name, int64_t limit) {
    if (!keepWeights && !mlirFlag(name).getNumOccurrences())
      borrowed.emplace_back(&mlirFlag(name))->addOccurrence(0, name, itostr(limit));
  };
  setDefault("mlir-elide-resource-strings-if-larger", 0);
  setDefault("mlir-elide-elementsattrs-if-larger", driver::kMostPrintedElements);
  if (mlir::failed(mlir::applyPassManagerCLOptions(passes)))
    fail("MLIR's debugging flags do not fit together");
}

Debugging::Debugging(driver::PipelineOptions &options) {
  options.remarks = {allRemarks, passedRemarks, missedRemarks};
  mlir::applyDefaultTimingManagerCLOptions(times);
  whole = times.getRootScope();
  options.instrument = [this, &options](mlir::PassManager &passes) {
    applyMlirFlags(passes, options.keepWeights);
    passes.enableTiming(whole);
  };
  options.progress = [this, show = options.progress](StringRef name, double done) {
    step.stop();
    auto isThis = [&](const driver::Stage &stage) { return stage.name == name; };
    if (done < 1 && none_of(driver::stages().drop_front(), isThis))
      step = whole.nest(name);
    show(name, done);
  };
}

} // namespace doppio
