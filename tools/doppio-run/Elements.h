// The values of arrays' elements, whatever their type.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_ELEMENTS_H
#define DOPPIO_TOOLS_DOPPIO_RUN_ELEMENTS_H

#include "tools/npz/Array.h"

namespace doppio::run {

/// Exact for every element type.
long double elementAt(const npz::ArrayView &array, size_t index);

/// Throws unless every value survives. A float may round to another float, but not overflow; any
/// other value must stay exactly what it is.
npz::Array convertElements(const npz::ArrayView &array, npz::ElementType type);

} // namespace doppio::run

#endif
