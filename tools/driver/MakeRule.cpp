#include "tools/driver/MakeRule.h"

#include "ir/Error.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace doppio::driver {

/// A model names its data files, so their paths must not become make's syntax.
static std::string escaped(StringRef path) {
  std::string text;
  for (char c : path) {
    if (static_cast<unsigned char>(c) < ' ' || StringRef("\\;=|").contains(c))
      fail("--depfile cannot list '{0}', since make has no way to quote that path", path);
    if (c == '$')
      text += '$';
    else if (StringRef(" #:").contains(c))
      text += '\\';
    text += c;
  }
  return text;
}

std::string makeRule(StringRef target, ArrayRef<std::string> inputs) {
  return escaped(target) + ": " + join(map_range(inputs, escaped), " ") + "\n";
}

} // namespace doppio::driver
