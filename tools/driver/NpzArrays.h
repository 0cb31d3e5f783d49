// Between the compiler's arrays and those of libraries and files. Both ways copy.

#ifndef DOPPIO_TOOLS_DRIVER_NPZARRAYS_H
#define DOPPIO_TOOLS_DRIVER_NPZARRAYS_H

#include "ir/Array.h"
#include "tools/npz/Array.h"

namespace doppio {

npz::ElementType toNpz(Element element);
npz::Array toNpz(const Array &array);
Element fromNpz(npz::ElementType type);
Array fromNpz(const npz::ArrayView &view);

} // namespace doppio

#endif
