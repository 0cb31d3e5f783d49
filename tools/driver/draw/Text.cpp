#include "tools/driver/draw/Text.h"

#include "tools/io/Utf8.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <vector>

using namespace llvm;

namespace doppio::driver::draw {

static std::vector<std::string> charactersOf(StringRef bytes) {
  std::vector<std::string> characters;
  std::string shown = io::printable(bytes);
  for (StringRef text = shown; !text.empty(); text = text.drop_front(characters.back().size()))
    characters.emplace_back(text.take_front(io::firstCharacterLength(text)));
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
