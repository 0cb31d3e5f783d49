// An instance of a library. Its functions take the GIL from their caller, release it while they
// work, and wait for each other. Failures throw Error, or what a callback raised.

#ifndef DOPPIO_TOOLS_PYTHON_NATIVE_INSTANCE_H
#define DOPPIO_TOOLS_PYTHON_NATIVE_INSTANCE_H

#include "tools/python/native/Library.h"

#include <mutex>
#include <thread>

namespace doppio::python {

/// The Python functions that compiled code calls.
struct Callbacks {
  /// For a hook of the C interface: calls `action` with the GIL, and keeps what it throws.
  template <typename Action>
  doppio_status guard(doppio_status onFailure, Action action) {
    nb::gil_scoped_acquire gil;
    try {
      action();
      return DOPPIO_OK;
    } catch (const std::exception &) {
      failure = std::current_exception();
      return onFailure;
    }
  }

  /// Lets the garbage collector see them, since they may refer to the instance.
  int traverse(visitproc visit, void *arg) const;

  nb::object allReduce;      ///< Sums a NumPy array over the ranks, in place.
  nb::object customOperator; ///< What `operator_hook` gives.
  std::exception_ptr failure;
};

/// What a call throws after `Instance::cancel`.
struct Cancelled : io::Error {
  using Error::Error;
};

class Instance {
public:
  /// With 0 threads, the library chooses.
  Instance(std::shared_ptr<Library> library, int32_t threads, int32_t device, Callbacks callbacks);
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;

  /// `out` is None, or a tuple with a buffer or None for each result.
  nb::tuple run(size_t entryIndex, const nb::tuple &inputs, nb::handle out);

  /// An entry's inputs, in order, from a mapping by name.
  nb::tuple arrange(size_t entryIndex, nb::handle arrays) const;

  /// As `run`, from a mapping to a dict. This takes microseconds less than in Python.
  nb::dict runByName(size_t entryIndex, nb::handle arrays, nb::handle out);

  /// Waits for nothing. Returns whether it reached a call.
  bool cancel();

  nb::object readState(size_t index);
  void writeState(size_t index, nb::handle value);
  void resetCarried();
  void saveCheckpoint(const char *path);
  void loadCheckpoint(const char *path);

  Callbacks callbacks;

private:
  class Turn;

  /// The results' sizes for the inputs' sizes of an entry's last call.
  struct Plan {
    std::vector<Sizes> inputSizes, sizes;
    std::vector<nb::object> shapes; ///< Null where data decides a size.
  };

  template <typename Function, typename... Arguments>
  void callWithoutGil(Function function, Arguments... arguments);
  const Plan &plan(size_t entryIndex, std::span<const doppio_tensor> inputs);
  nb::object copyResult(size_t index);

  std::shared_ptr<Library> library;
  std::unique_ptr<doppio_instance, void (*)(doppio_instance *)> handle;
  int32_t device;
  bool stateChangesSizes;
  std::vector<Plan> plans;

  std::timed_mutex mutex;
  std::thread::id holder; ///< Of the mutex. The GIL guards this.
};

} // namespace doppio::python

#endif
