#include "tools/driver/Remarks.h"

#include "ir/Error.h"
#include "ir/Locations.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace doppio::driver {

namespace {
class NoteStreamer : public remark::detail::MLIRRemarkStreamerBase {
public:
  explicit NoteStreamer(const PipelineOptions &options) : options(options) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    std::string text;
    for (const remark::detail::Remark::Arg &part : remark.getArgs())
      text += part.val;
    bool isBackward = phaseOf(remark.getLocation()) == Phase::Backward;
    options.note(llvm::formatv("[{0} {1}] {2}{3}: {4}", remark.getCategoryName(),
                               remark.getRemarkTypeString().lower(), remark.getFunction(),
                               isBackward ? ", backward" : "", withNode(remark.getLocation(), text))
                     .str());
  }

private:
  const PipelineOptions &options;
};
} // namespace

void enableRemarks(MLIRContext &context, const PipelineOptions &options) {
  const RemarkFilters &filters = options.remarks;
  if (filters.all.empty() && filters.passed.empty() && filters.missed.empty())
    return;
  if (failed(remark::enableOptimizationRemarks(
          context, std::make_unique<NoteStreamer>(options),
          std::make_unique<remark::RemarkEmittingPolicyAll>(),
          {filters.all, filters.passed, filters.missed, std::nullopt, std::nullopt})))
    fail("remarks cannot be enabled");
}

} // namespace doppio::driver
