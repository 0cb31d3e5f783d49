// Dense row-major arrays, in this machine's byte order.

#ifndef DOPPIO_TOOLS_NPZ_ARRAY_H
#define DOPPIO_TOOLS_NPZ_ARRAY_H

#include "runtime/include/doppio.h"

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string_view>
#include <vector>

namespace doppio::npz {

struct ElementType {
  uint8_t code; ///< DOPPIO_INT, DOPPIO_FLOAT, ...
  uint8_t bits;

  size_t bytes() const { return bits / 8; }
  bool isFloat() const { return code == DOPPIO_FLOAT || code == DOPPIO_BFLOAT; }
  bool operator==(const ElementType &) const = default;
};

struct ArrayType {
  ElementType element;
  std::vector<int64_t> sizes;

  /// Throws if no memory could be that large.
  size_t bytes() const;
  size_t count() const { return bytes() / element.bytes(); }
};

/// As "f32" and "f32[1,3]".
std::ostream &operator<<(std::ostream &stream, ElementType type);
std::ostream &operator<<(std::ostream &stream, const ArrayType &type);

/// Borrows its bytes.
struct ArrayView {
  ArrayType type;
  std::string_view bytes;
};

class Array {
public:
  /// The elements are not initialised.
  explicit Array(ArrayType type);

  const ArrayType &type() const { return arrayType; }
  char *data() { return storage.get(); }
  ArrayView view() const { return {arrayType, {storage.get(), arrayType.bytes()}}; }

private:
  struct Delete {
    void operator()(char *data) const;
  };

  ArrayType arrayType;
  std::unique_ptr<char, Delete> storage;
};

} // namespace doppio::npz

#endif
