// A compiled library, through the public C interface. Failures throw Error.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_MODEL_H
#define DOPPIO_TOOLS_DOPPIO_RUN_MODEL_H

#include "runtime/include/doppio.h"
#include "tools/io/Error.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace doppio::run {

/// Calls a function of the C interface, whose last parameter takes the error.
template <typename Function, typename... Arguments>
void checked(Function function, Arguments... arguments) {
  doppio_error error;
  if (function(arguments..., &error) != DOPPIO_OK)
    throw io::Error(error.message);
}

struct Entry {
  std::string name;
  std::vector<doppio_tensor_info> inputs, results;
};

/// The library stays loaded until `unload`, so that profilers can name its kernels.
class Model {
public:
  explicit Model(const std::string &path);

  /// Its instances must have been destroyed.
  void unload();

  const doppio_model *handle() const { return model; }
  const doppio_model_info &info() const { return modelInfo; }

  /// A library that predates cancellation refuses the option `should_cancel`.
  bool canCancel() const {
    return doppio_private_table(model)->struct_size > offsetof(doppio_functions, cancel);
  }

  std::vector<Entry> entries() const;

  /// With no name: `train` where the library has one, else `run`.
  Entry findEntry(const std::optional<std::string> &name) const;

  std::vector<doppio_tensor_info> state() const;
  bool hasState(std::string_view name) const;

private:
  void *library;
  const doppio_model *model;
  doppio_model_info modelInfo;
};

} // namespace doppio::run

#endif
