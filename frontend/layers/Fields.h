#ifndef DOPPIO_FRONTEND_LAYERS_FIELDS_H
#define DOPPIO_FRONTEND_LAYERS_FIELDS_H

#include "ir/builder/Tensor.h"

namespace doppio::frontend {

/// The `count` fields of `bits` bits in each integer, least first, along a new last axis.
inline Tensor splitFields(const Tensor &words, int64_t count, int64_t bits) {
  Tensor shifts = convert(words.builder().iota(count) * bits, words.element());
  return shiftRight(unsqueeze(words, {-1}), shifts) & ((int64_t{1} << bits) - 1);
}

/// The reverse, as i64.
inline Tensor joinFields(const Tensor &fields, int64_t bits) {
  Tensor shifted = shiftLeft(convert(fields, Element::I64), positions(fields, -1) * bits);
  return squeeze(sum(shifted, {-1}), {-1});
}

} // namespace doppio::frontend

#endif
