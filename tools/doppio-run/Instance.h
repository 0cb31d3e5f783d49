// An instance of a compiled library, through the public C interface. Failures throw Error.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_INSTANCE_H
#define DOPPIO_TOOLS_DOPPIO_RUN_INSTANCE_H

#include "tools/doppio-run/Model.h"
#include "tools/doppio-run/Ranks.h"
#include "tools/npz/Npz.h"

#include <memory>
#include <span>

namespace doppio::run {

/// The tensors borrow the arrays.
std::vector<doppio_tensor> asTensors(std::span<npz::Array> arrays);

/// Calls one entry.
class Instance {
public:
  /// With 0 threads, the library chooses. `observer` is for a profile.
  Instance(const Model &model, Entry entry, int32_t threads, int32_t device, const Ranks &ranks,
           doppio_observer observer = nullptr, void *observerContext = nullptr);
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;

  /// Returns when the results are on the host, so a GPU has done all of its work. Returns false,
  /// with no results, if the call was cancelled.
  bool call(std::span<const doppio_tensor> inputs);

  /// From now on, a call that stays in a loop is cancelled once `condition` holds.
  void cancelWhen(bool (*condition)()) { shouldCancel = condition; }

  /// Those of the last call. They last until the next.
  npz::ArrayView result(size_t index) const;
  std::vector<npz::NamedArray> results() const;

  /// Whether any call has summed anything over the ranks.
  bool hasAllReduced() const { return allReduced; }

  size_t workingBytes() const;

  /// Of state that has rank 0.
  int64_t readInteger(const char *name) const;
  void write(const char *name, int64_t value);
  void write(const char *name, float value);

  /// Of any state, at its present sizes.
  npz::Array read(const doppio_tensor_info &state) const;
  void write(const char *name, npz::Array &array);

  void save(const std::string &path) const;
  void load(const std::string &path);

private:
  static doppio_status allReduce(void *instance, const doppio_tensor *tensor, doppio_error *error);

  Entry entry;
  const Ranks &ranks;
  bool allReduced = false;
  bool (*shouldCancel)() = [] { return false; };
  std::unique_ptr<doppio_instance, void (*)(doppio_instance *)> handle;
};

} // namespace doppio::run

#endif
