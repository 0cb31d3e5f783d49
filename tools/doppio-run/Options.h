// The command line.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_OPTIONS_H
#define DOPPIO_TOOLS_DOPPIO_RUN_OPTIONS_H

#include "tools/io/Error.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace doppio::run {

/// The program was called wrongly.
struct UsageError : io::Error {
  using Error::Error;
};

struct Options {
  std::string library;
  std::optional<std::string> inputs, outputs, entry, load, save, trace;
  std::optional<int64_t> repeat, epochs, steps, batchSize, seed;
  std::optional<float> learningRate;
  int32_t threads = 0; ///< 0 leaves the choice to the library.
  int32_t device = 0;
  bool shuffle = true, bench = false, json = false, profile = false;
  bool help = false, version = false;

  /// Whether the inputs are a data set, rather than those of one call.
  bool trains() const { return epochs || steps || batchSize; }
};

/// `arguments` does not include the program's name.
Options parseOptions(std::span<char *const> arguments);

extern const char helpText[];

} // namespace doppio::run

#endif
