#include "tools/io/Utf8.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace doppio::io {

namespace {
struct Character {
  /// 0 if it is not valid UTF-8.
  size_t length = 0;
  uint32_t code = 0;
};
} // namespace

static Character firstCharacter(std::string_view text) {
  size_t length = std::countl_one(uint8_t(text[0]));
  if (length == 0)
    return {1, uint8_t(text[0])};
  if (length == 1 || length > 4 || length > text.size())
    return {};
  uint32_t code = text[0] & (0x7f >> length);
  for (uint8_t byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1)
      return {};
    code = code << 6 | (byte & 0x3f);
  }
  constexpr uint32_t leastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return {code >= leastOfLength[length] && code <= 0x10ffff && !surrogate ? length : 0, code};
}

size_t firstCharacterLength(std::string_view text) { return firstCharacter(text).length; }

bool isUtf8(std::string_view text) {
  while (!text.empty()) {
    size_t length = firstCharacterLength(text);
    if (length == 0)
      return false;
    text.remove_prefix(length);
  }
  return true;
}

/// Controls, what is invisible or turns the direction of text, and the two non-characters.
static bool isHidden(uint32_t code) {
  constexpr std::pair<uint32_t, uint32_t> ranges[] = {
      {0, 0x1f},        {0x7f, 0x9f},     {0x200b, 0x200f}, {0x2028, 0x202e},
      {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xfffe, 0xffff}};
  return std::ranges::any_of(
      ranges, [&](auto range) { return code >= range.first && code <= range.second; });
}

std::string printable(std::string_view text) {
  constexpr char hex[] = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    auto [length, code] = firstCharacter(text);
    if (length == 0 || isHidden(code)) {
      uint8_t byte = text[0];
      shown += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
      length = 1;
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return shown;
}

} // namespace doppio::io
