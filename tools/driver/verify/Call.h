// What goes into a call and what comes out, in one form for the library and the evaluator.

#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_CALL_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_CALL_H

#include "ir/Array.h"

#include <vector>

namespace doppio::verification {

/// A carried tensor is both an input and a state, with its axes in the model's order.
struct Input {
  std::string name;
  Array array;
  bool isCarried = false, isRandom = false;
};

struct Output {
  std::string name;
  Array array;
  bool isState = false;
  /// Only the evaluator gives these: what a state was before the call, and for each element, if
  /// that was measured, how far the errors that gradients may have can move it.
  std::optional<Array> before;
  std::vector<double> slack;
};

struct Outcome {
  /// The message of a call that has failed, and so has nothing else.
  std::optional<std::string> failure;
  std::vector<Array> probes;
  /// The results, and then the state.
  std::vector<Output> outputs;
};

} // namespace doppio::verification

#endif
