#include "tools/driver/verify/Candidate.h"

#include "ir/Error.h"
#include "tools/doppio-run/Instance.h"
#include "tools/driver/Library.h"
#include "tools/driver/NpzArrays.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace doppio::verification {

static run::Model compile(driver::PipelineOptions options, std::string path = "") {
  // The reference has said all that there is to say of the model.
  options.note = options.source.warn = [](StringRef) {};
  SmallString<128> folder;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("doppio-verify", folder))
    fail("cannot make a temporary folder for the library: {0}", error.message());
  llvm::scope_exit clean([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  if (path.empty())
    path = (folder + "/model.so").str();
  driver::LibraryFiles(options, driver::Linkage::Shared, "model", path).commit();
  return run::Model(path);
}

static driver::PipelineOptions exposing(driver::PipelineOptions options, StringRef entry,
                                        ArrayRef<Probe> probes) {
  options.afterStage = [=](StringRef stage, ModuleOp module) {
    if (stage == "entries" && !probes.empty())
      expose(module.lookupSymbol<func::FuncOp>(entry), probes);
  };
  return options;
}

Candidate::Candidate(const driver::PipelineOptions &options, StringRef path)
    : model(compile(options, path.str())) {}

Candidate::Candidate(driver::PipelineOptions options, StringRef entry, ArrayRef<Probe> probes)
    : model(compile(exposing(std::move(options), entry, probes))), numProbes(probes.size()) {}

std::optional<std::string> Candidate::findObstacle() const {
  try {
    run::Ranks ranks;
    run::Instance instance(model, {}, /*threads=*/0, /*device=*/0, ranks);
    return std::nullopt;
  } catch (const io::Error &error) {
    return error.what();
  }
}

std::vector<std::string> Candidate::inputNames(StringRef entry) const {
  std::vector<std::string> names;
  for (const doppio_tensor_info &input : model.findEntry(entry.str()).inputs)
    names.emplace_back(input.name);
  return names;
}

Outcome Candidate::call(StringRef entry, ArrayRef<Input> inputs, const Outcome &expected) const {
  run::Ranks ranks;
  run::Instance instance(model, model.findEntry(entry.str()), /*threads=*/0, /*device=*/0, ranks);
  std::vector<npz::Array> arrays;
  for (const Input &input : inputs) {
    npz::Array array = toNpz(input.array);
    if (input.isCarried)
      instance.write(input.name.c_str(), array);
    else
      arrays.push_back(std::move(array));
  }
  std::vector<doppio_tensor> tensors = run::asTensors(arrays);
  try {
    instance.call(tensors);
  } catch (const io::Error &error) {
    return {error.what()};
  }

  Outcome outcome;
  for (const npz::NamedArray &result : instance.results())
    if (outcome.probes.size() < numProbes)
      outcome.probes.push_back(fromNpz(result.array));
    else
      outcome.outputs.push_back({result.name, fromNpz(result.array)});
  llvm::StringMap<doppio_tensor_info> states;
  for (const doppio_tensor_info &state : model.state())
    states[state.name] = state;
  for (const Output &output : expected.outputs) {
    if (!output.isState)
      continue;
    if (!states.contains(output.name))
      fail("the library lacks the state '{0}'", output.name);
    outcome.outputs.push_back(
        {output.name, fromNpz(instance.read(states[output.name]).view()), /*isState=*/true});
  }
  return outcome;
}

} // namespace doppio::verification
