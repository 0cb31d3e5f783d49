#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_CANDIDATE_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_CANDIDATE_H

#include "tools/doppio-run/Model.h"
#include "tools/driver/Options.h"
#include "tools/driver/verify/Call.h"
#include "tools/driver/verify/Probes.h"

namespace doppio::verification {

/// The model compiled into a library, which is loaded into this process.
class Candidate {
public:
  /// With a `path`, the library also stays there.
  Candidate(const driver::PipelineOptions &options, llvm::StringRef path);
  /// `entry` returns the probes too.
  Candidate(driver::PipelineOptions options, llvm::StringRef entry, llvm::ArrayRef<Probe> probes);
  ~Candidate() { model.unload(); }
  Candidate(const Candidate &) = delete;
  Candidate &operator=(const Candidate &) = delete;

  /// Why this machine cannot run it, if so.
  std::optional<std::string> findObstacle() const;
  llvm::StringRef processor() const {
    return model.info().device_type == DOPPIO_DEVICE_CUDA ? "cuda" : model.info().cpu;
  }
  /// Without the carried ones.
  std::vector<std::string> inputNames(llvm::StringRef entry) const;

  /// Each call has a new instance. It reads the state that `expected` has, in that order.
  Outcome call(llvm::StringRef entry, llvm::ArrayRef<Input> inputs, const Outcome &expected) const;

private:
  run::Model model;
  size_t numProbes = 0;
};

} // namespace doppio::verification

#endif
