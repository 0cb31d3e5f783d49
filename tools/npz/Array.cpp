#include "tools/npz/Array.h"

#include "tools/io/Error.h"

#include <algorithm>
#include <new>

namespace doppio::npz {

// A kernel's vector loads are slower when they straddle cache lines.
constexpr std::align_val_t cacheLine{64};

size_t ArrayType::bytes() const {
  if (std::ranges::count(sizes, 0))
    return 0;
  ptrdiff_t total = element.bytes();
  for (int64_t size : sizes)
    if (__builtin_mul_overflow(total, size, &total))
      throw io::Error(*this, " is too large");
  return total;
}

std::ostream &operator<<(std::ostream &stream, ElementType type) {
  int bits = type.bits;
  switch (type.code) {
  case DOPPIO_INT:
    return stream << 'i' << bits;
  case DOPPIO_UINT:
    return stream << 'u' << bits;
  case DOPPIO_FLOAT:
    return stream << 'f' << bits;
  case DOPPIO_BFLOAT:
    return stream << "bf" << bits;
  case DOPPIO_BOOL:
    return stream << "bool";
  default:
    return stream << "(code " << int(type.code) << ", " << bits << " bits)";
  }
}

std::ostream &operator<<(std::ostream &stream, const ArrayType &type) {
  stream << type.element << '[';
  for (size_t axis = 0; axis < type.sizes.size(); ++axis)
    stream << (axis ? "," : "") << type.sizes[axis];
  return stream << ']';
}

Array::Array(ArrayType type)
    : arrayType(std::move(type)),
      storage(static_cast<char *>(::operator new(arrayType.bytes(), cacheLine))) {}

void Array::Delete::operator()(char *data) const { ::operator delete(data, cacheLine); }

} // namespace doppio::npz
