#include "tools/doppio-run/Text.h"

#include "tools/io/Utf8.h"

#include <algorithm>
#include <cstdint>

namespace doppio::run {

static constexpr char hex[] = "0123456789abcdef";

std::string jsonString(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    size_t length = io::firstCharacterLength(text);
    uint8_t byte = text[0];
    if (length == 0)
      quoted += "\\ufffd";
    else if (byte < ' ')
      quoted += {'\\', 'u', '0', '0', hex[byte / 16], hex[byte % 16]};
    else if (byte == '"' || byte == '\\')
      quoted += {'\\', text[0]};
    else
      quoted += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return quoted + '"';
}

} // namespace doppio::run
