#include "tools/driver/draw/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

#include <vector>

using namespace llvm;

namespace doppio::driver::draw {

/// The bytes of the first character, or 0 if it cannot be shown.
static size_t printableLength(StringRef text) {
  const UTF8 *next = text.bytes_begin();
  UTF32 character = 0;
  if (convertUTF8Sequence(&next, text.bytes_end(), &character, strictConversion) != conversionOK ||
      !sys::unicode::isPrintable(static_cast<int>(character)))
    return 0;
  return next - text.bytes_begin();
}

static std::vector<std::string> charactersOf(StringRef text) {
  std::vector<std::string> characters;
  while (!text.empty()) {
    size_t length = printableLength(text);
    if (length) {
      characters.emplace_back(text.take_front(length));
    } else {
      for (char letter : "\\x" + toHex(text.take_front(), /*LowerCase=*/true))
        characters.emplace_back(1, letter);
    }
    text = text.drop_front(std::max<size_t>(length, 1));
  }
  return characters;
}

static std::string escape(StringRef text, size_t limit, StringRef backslash) {
  size_t end = limit * UNI_MAX_UTF8_BYTES_PER_CODE_POINT;
  std::vector<std::string> characters = charactersOf(
      text.size() > 2 * end ? (text.take_front(end) + text.take_back(end)).str() : text.str());
  if (characters.size() > limit) {
    // Exporters' names differ mostly at their ends.
    size_t head = limit / 3, tail = limit - head - 1;
    characters[head] = "…";
    characters.erase(characters.begin() + head + 1, characters.end() - tail);
  }
  std::string result;
  raw_string_ostream os(result);
  for (const std::string &character : characters) {
    if (character == "\\")
      os << backslash;
    else
      printHTMLEscaped(character, os);
  }
  return result;
}

std::string xmlText(StringRef text, size_t limit) { return escape(text, limit, "\\"); }

std::string labelText(StringRef text, size_t limit) {
  // Graphviz replaces `\N` and its like, even in these labels.
  return text.empty() ? " " : escape(text, limit, "\\\\");
}

} // namespace doppio::driver::draw
