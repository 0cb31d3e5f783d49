#include "tools/driver/MakeRule.h"

#include "ir/Error.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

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
  std::string rule = escaped(target) + ":";
  for (StringRef path : inputs) {
    SmallString<128> input(path);
    // Build tools differ in which folder they take a relative path from.
    if (std::error_code error = sys::fs::make_absolute(input))
      fail("--depfile cannot list '{0}': {1}", input, error.message());
    rule += " " + escaped(input);
  }
  return rule + "\n";
}

} // namespace doppio::driver
