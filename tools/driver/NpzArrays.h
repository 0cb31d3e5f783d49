// Between the compiler's arrays and those of libraries and files. Both ways copy.

#ifndef DOPPIO_TOOLS_DRIVER_VERIFY_ARRAYS_H
#define DOPPIO_TOOLS_DRIVER_VERIFY_ARRAYS_H

#include "ir/Array.h"
#include "tools/npz/Array.h"

namespace doppio::verification {

npz::ElementType toNpz(Element element);
npz::Array toNpz(const Array &array);
Array fromNpz(const npz::ArrayView &view);

} // namespace doppio::verification

#endif
