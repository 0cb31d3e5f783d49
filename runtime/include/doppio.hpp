// Owners for the handles of doppio.h, and exceptions for its statuses. C++17, and header-only.

#ifndef DOPPIO_HPP
#define DOPPIO_HPP

// A model's header holds a copy of doppio.h, and may come first.
#ifndef DOPPIO_H
#include "doppio.h"
#endif

#include <dlfcn.h>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace doppio {

class Error : public std::runtime_error {
public:
  Error(doppio_status status, const std::string &message)
      : std::runtime_error(message), status_(status) {}

  doppio_status status() const noexcept { return status_; }

private:
  doppio_status status_;
};

/// Calls a function of the C interface with all its arguments but the last, and throws its error.
template <typename Function, typename... Arguments>
void call(Function function, Arguments &&...arguments) {
  doppio_error error;
  error.message[0] = '\0';
  doppio_status status = function(std::forward<Arguments>(arguments)..., &error);
  if (status != DOPPIO_OK)
    throw Error(status, error.message);
}

/// A model, which keeps its library loaded while a copy or an instance of it lives.
class Model {
public:
  /// For a model that the program links: `doppio::Model(net_model())`.
  Model(const doppio_model *linked) noexcept : model_(linked) {}

  /// Loads the library at `path`. As with any shared library, this runs its code.
  static Model load(const std::string &path) {
    // dlopen would look for a bare name in the system's folders.
    std::string file = path.find('/') == std::string::npos ? "./" + path : path;
    void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle)
      throw Error(DOPPIO_IO_FAILED, dlerror());
    std::shared_ptr<void> library(handle, dlclose);
    void *symbol = dlsym(handle, "doppio_get_model");
    if (!symbol)
      throw Error(DOPPIO_NOT_FOUND, path + " is not a library that doppio compiled");
    Model model(reinterpret_cast<const doppio_model *(*)()>(symbol)());
    model.library_ = std::move(library);
    return model;
  }

  const doppio_model *get() const noexcept { return model_; }

  /// `model.call(doppio_describe_model, &info)`
  template <typename Function, typename... Arguments>
  void call(Function function, Arguments &&...arguments) const {
    doppio::call(function, model_, std::forward<Arguments>(arguments)...);
  }

private:
  const doppio_model *model_;
  std::shared_ptr<void> library_;
};

/// Owns an instance. It can be moved, and a call on what that leaves behind throws.
class Instance {
public:
  explicit Instance(Model model,
                    const doppio_instance_options &options = doppio_default_instance_options())
      : instance_(nullptr, Destroy{std::move(model)}) {
    doppio_instance *made = nullptr;
    instance_.get_deleter().model.call(doppio_create_instance, &options, &made);
    instance_.reset(made);
  }

  doppio_instance *get() const noexcept { return instance_.get(); }

  /// `instance.call(net_run, batch, x, y)`, or `instance.call(doppio_save_checkpoint, path)`
  template <typename Function, typename... Arguments>
  void call(Function function, Arguments &&...arguments) {
    doppio::call(function, get(), std::forward<Arguments>(arguments)...);
  }

  /// doppio_cancel, from any thread or a signal handler. Returns whether it reached a call.
  bool cancel() const noexcept { return doppio_cancel(get(), nullptr) == DOPPIO_OK; }

private:
  /// Holds the model, so that even an assignment destroys the old instance before its library goes.
  struct Destroy {
    Model model;
    void operator()(doppio_instance *instance) const noexcept { doppio_destroy_instance(instance); }
  };

  std::unique_ptr<doppio_instance, Destroy> instance_;
};

} // namespace doppio

#endif
