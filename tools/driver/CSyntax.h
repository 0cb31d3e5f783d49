#ifndef DOPPIO_TOOLS_DRIVER_CSYNTAX_H
#define DOPPIO_TOOLS_DRIVER_CSYNTAX_H

#include "ir/Size.h"
#include "llvm/ADT/StringSet.h"

namespace doppio::driver {

// A model's names and sizes, written so that C and C++ take them for nothing else.

/// Can neither end a comment nor hold a trigraph or a line break.
std::string commentSafe(llvm::StringRef text);
std::string stringLiteral(llvm::StringRef text);

/// Makes identifiers that differ from each other, even in upper case.
class Identifiers {
public:
  void reserve(llvm::StringRef identifier) { taken.insert(identifier.upper()); }
  /// `prefix` is an identifier, and keeps the result clear of keywords and macros.
  std::string make(llvm::StringRef prefix, llvm::StringRef text);

private:
  llvm::StringSet<> taken;
};

/// An expression of the type int64_t. `symbol` gives one for each symbol's name. It is a constant
/// expression unless it calls one of `kSizeFunctions`.
std::string sizeExpression(const Size &size,
                           llvm::function_ref<std::string(llvm::StringRef)> symbol);

inline constexpr llvm::StringLiteral kSizeFunctions = R"(
#ifndef DOPPIO_PRIVATE_SIZE_FUNCTIONS
#define DOPPIO_PRIVATE_SIZE_FUNCTIONS
static inline int64_t doppio_private_floor(int64_t a, int64_t b) {
  return b > 0 ? a / b - (a % b < 0) : 0;
}
static inline int64_t doppio_private_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t doppio_private_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t doppio_private_broadcast(int64_t a, int64_t b) { return a == 1 ? b : a; }
#endif
)";

} // namespace doppio::driver

#endif
