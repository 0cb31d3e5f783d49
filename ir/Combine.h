#ifndef DOPPIO_IR_COMBINE_H
#define DOPPIO_IR_COMBINE_H

#include "ir/Array.h"
#include "mlir/IR/BuiltinAttributes.h"

#include "ir/Enums.h.inc"

namespace doppio {

using net::Combine;
using net::Predicate;

/// The scalar that `combine` starts from: 0, 1, or the type's least or greatest value.
Array identityOf(Combine combine, Element element);

/// 1 where the sizes compare so, else 0.
Size compareSizes(Predicate predicate, const Size &a, const Size &b);

} // namespace doppio

#endif
