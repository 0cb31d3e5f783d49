#include "tools/io/Utf8.h"

#include <bit>
#include <cstdint>

namespace doppio::io {

size_t firstCharacterLength(std::string_view text) {
  size_t length = std::countl_one(uint8_t(text[0]));
  if (length == 0)
    return 1;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  uint32_t code = text[0] & (0x7f >> length);
  for (uint8_t byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1)
      return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr uint32_t leastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= leastOfLength[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

bool isUtf8(std::string_view text) {
  while (!text.empty()) {
    size_t length = firstCharacterLength(text);
    if (length == 0)
      return false;
    text.remove_prefix(length);
  }
  return true;
}

} // namespace doppio::io
