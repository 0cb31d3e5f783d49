#ifndef DOPPIO_IR_ERROR_H
#define DOPPIO_IR_ERROR_H

#include "llvm/Support/FormatVariadic.h"

#include <stdexcept>
#include <utility>

namespace doppio {

/// A fault in the user's model or options, in the user's terms.
///
/// Type rules and the builder throw it, so that `x / (1 + abs(x))` needs no checks between its
/// steps. LLVM is built without exceptions, so whatever MLIR calls (a verifier, a parser, a pass)
/// catches it and reports a diagnostic.
class ModelError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Throws a ModelError. `format` is llvm::formatv's; text from a model goes in the arguments.
template <typename... Args>
[[noreturn]] void fail(const char *format, Args &&...args) {
  throw ModelError(llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace doppio

#endif
