// The fields of binary records, as zip and .npy lay them out.

#ifndef DOPPIO_TOOLS_NPZ_LITTLEENDIAN_H
#define DOPPIO_TOOLS_NPZ_LITTLEENDIAN_H

#include "tools/io/Error.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace doppio::npz {

/// Takes fields from the front of some bytes, and throws rather than pass their end.
class FieldReader {
public:
  explicit FieldReader(std::string_view bytes, uint64_t offset = 0) : rest(bytes) { take(offset); }

  std::string_view remaining() const { return rest; }

  std::string_view take(uint64_t count) {
    if (count > rest.size())
      throw io::Error("the data is damaged or cut short");
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  uint64_t takeInteger(size_t width) {
    std::string_view bytes = take(width);
    uint64_t value = 0;
    for (size_t i = 0; i < width; ++i)
      value |= uint64_t(uint8_t(bytes[i])) << 8 * i;
    return value;
  }

private:
  std::string_view rest;
};

inline void appendInteger(std::string &record, size_t width, uint64_t value) {
  for (size_t i = 0; i < width; ++i)
    record += char(value >> 8 * i);
}

} // namespace doppio::npz

#endif
