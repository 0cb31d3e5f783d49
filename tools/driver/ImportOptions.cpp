#include "tools/driver/ImportOptions.h"

#include "ir/Error.h"
#include "passes/training/ChooseWeights.h"
#include "tools/driver/NpzArrays.h"
#include "tools/io/Error.h"
#include "tools/npz/Npz.h"

using llvm::StringRef;

namespace doppio::driver {

template <typename Action>
static auto withArrays(StringRef path, Action action) {
  try {
    return action();
  } catch (const io::Error &error) {
    fail("--inputs-like {0}: {1}", path, error.what());
  }
}

/// Arrays that are no input's are never read, so they may be of any type.
static auto typesOfArraysIn(const std::string &path) {
  auto arrays = withArrays(path, [&] { return std::make_shared<npz::NpzReader>(path); });
  return [path, arrays](StringRef name) -> std::optional<TensorSpec> {
    std::optional<npz::Array> array = withArrays(path, [&] { return arrays->read(name.str()); });
    if (!array)
      return std::nullopt;
    return TensorSpec{fromNpz(array->type().element), toShape(array->type().sizes)};
  };
}

frontend::ImportOptions importOptions(const PipelineOptions &options) {
  frontend::ImportOptions source = options.source;
  llvm::append_range(source.objectives, options.stages.entries.losses);
  llvm::append_range(source.objectives, options.stages.entries.seeded);
  llvm::append_range(source.variables, options.stages.entries.variables);
  if (const EntriesOptions &entries = options.stages.entries; entries.trains)
    source.trains = [entries](mlir::Value weight) { return !isLeftOut(weight, entries); };
  if (!options.inputsLike.empty())
    source.typeOfExample = typesOfArraysIn(options.inputsLike);
  return source;
}

} // namespace doppio::driver
