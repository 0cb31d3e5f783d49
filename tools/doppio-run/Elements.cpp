#include "tools/doppio-run/Elements.h"

#include "tools/io/Error.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <limits>

using namespace doppio::io;
using namespace doppio::npz;

namespace doppio::run {
namespace {

using Value = long double;
static_assert(std::numeric_limits<Value>::digits >= 64, "a Value must hold any 64-bit integer");

/// f16 or bf16, for which C++20 has no types.
class NarrowFloat {
public:
  explicit NarrowFloat(ElementType type)
      : fractionBits(type.code == DOPPIO_BFLOAT ? 7 : 10),
        bias(type.code == DOPPIO_BFLOAT ? 127 : 15), infinity((2 * bias + 1) << fractionBits) {}

  Value decode(int bits) const {
    int magnitude = bits & ~signBit, sign = bits & signBit ? -1 : 1;
    if (magnitude >= infinity)
      return sign * (magnitude == infinity ? INFINITY : NAN);
    // Subnormal numbers share the least exponent, and lack the leading one.
    int field = std::max(magnitude >> fractionBits, 1);
    int significand = magnitude - ((field - 1) << fractionBits);
    return sign * std::ldexp(Value(significand), field - bias - fractionBits);
  }

  /// Rounds to nearest, with ties to even.
  int encode(Value value) const {
    int sign = std::signbit(value) ? signBit : 0;
    if (!std::isfinite(value))
      return sign | infinity | (std::isnan(value) << (fractionBits - 1));
    int exponent = std::max(std::ilogb(value), 1 - bias);
    int significand = std::lrint(std::ldexp(std::abs(value), fractionBits - exponent));
    // The leading one adds itself to the exponent, and so does a carry.
    return sign | std::min(((exponent + bias - 1) << fractionBits) + significand, infinity);
  }

private:
  static constexpr int signBit = 0x8000;
  int fractionBits, bias, infinity;
};

void requireKnown(ElementType type) {
  bool wholeBytes = std::has_single_bit(type.bits) && type.bits >= 8 && type.bits <= 64;
  bool integral = type.code == DOPPIO_INT || type.code == DOPPIO_UINT || type.code == DOPPIO_BOOL;
  if (!wholeBytes || !(integral || (type.isFloat() && type.bits >= 16)))
    throw Error("this version of doppio-run does not know the type ", type);
}

/// An element is the low `type.bits` of `bits`; the rest are 0.
Value decode(ElementType type, uint64_t bits) {
  if (type.code == DOPPIO_BOOL)
    return bits != 0;
  if (type.code == DOPPIO_UINT)
    return bits;
  if (type.code == DOPPIO_INT)
    return int64_t(bits << (64 - type.bits)) >> (64 - type.bits);
  if (type.bits == 64)
    return std::bit_cast<double>(bits);
  if (type.bits == 32)
    return std::bit_cast<float>(uint32_t(bits));
  return NarrowFloat(type).decode(bits);
}

/// A value that the type cannot hold gives the bits of some other value.
uint64_t encode(ElementType type, Value value) {
  if (!type.isFloat()) {
    if (!(value >= -0x1p63L && value < 0x1p64L))
      return 0;
    uint64_t bits = value < 0 ? uint64_t(int64_t(value)) : uint64_t(value);
    return bits & (UINT64_MAX >> (64 - type.bits));
  }
  if (type.bits == 64)
    return std::bit_cast<uint64_t>(double(value));
  if (type.bits == 32)
    return std::bit_cast<uint32_t>(float(value));
  return NarrowFloat(type).encode(value);
}

} // namespace

Value elementAt(const ArrayView &array, size_t index) {
  ElementType type = array.type.element;
  requireKnown(type);
  uint64_t bits = 0;
  std::memcpy(&bits, array.bytes.data() + index * type.bytes(), type.bytes());
  return decode(type, bits);
}

Array convertElements(const ArrayView &array, ElementType type) {
  requireKnown(type);
  Array converted({type, array.type.sizes});
  bool mayRound = array.type.element.isFloat() && type.isFloat();
  for (size_t i = 0, count = array.type.count(); i < count; ++i) {
    Value before = elementAt(array, i);
    uint64_t bits = encode(type, before);
    Value after = decode(type, bits);
    if (mayRound ? std::isinf(after) != std::isinf(before) : after != before)
      throw Error(type, " cannot hold its value ",
                  std::setprecision(array.type.element.isFloat() ? 17 : 20), before);
    std::memcpy(converted.data() + i * type.bytes(), &bits, type.bytes());
  }
  return converted;
}

} // namespace doppio::run
