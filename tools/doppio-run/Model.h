// A compiled library and its instances, through the public C interface. Failures throw Error.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_MODEL_H
#define DOPPIO_TOOLS_DOPPIO_RUN_MODEL_H

#include "runtime/include/doppio.h"
#include "tools/doppio-run/npz/Npz.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace doppio::run {

struct Entry {
  std::string name;
  std::vector<doppio_tensor_info> inputs, results;
};

/// The library stays loaded until the process ends, so that profilers can name its kernels.
class Model {
public:
  explicit Model(const std::string &path);

  const doppio_model *handle() const { return model; }
  const doppio_model_info &info() const { return modelInfo; }

  /// With no name: `train` where the library has one, else `run`.
  Entry findEntry(const std::optional<std::string> &name) const;

private:
  const doppio_model *model;
  doppio_model_info modelInfo;
};

/// An instance that calls one entry, always with the same inputs.
class Caller {
public:
  /// With 0 threads, the library chooses.
  Caller(const Model &model, Entry entry, std::vector<npz::Array> inputs, int32_t threads);

  void call();

  /// Those of the last call. They last until the next.
  std::vector<npz::NamedArray> results() const;

private:
  Entry entry;
  std::vector<npz::Array> inputs;
  std::vector<doppio_tensor> tensors;
  std::unique_ptr<doppio_instance, void (*)(doppio_instance *)> instance;
};

} // namespace doppio::run

#endif
