#include "ir/Combine.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

#include "ir/Enums.cpp.inc"

namespace doppio {

Array identityOf(Combine combine, Element element) {
  double value = 0;
  if (combine == Combine::Product)
    value = 1;
  else if (combine == Combine::Min)
    value = INFINITY;
  else if (combine == Combine::Max && element != Element::Bool)
    value = -INFINITY;
  return Array::ofFloats(element, {}, value);
}

Size compareSizes(Predicate predicate, const Size &a, const Size &b) {
  switch (predicate) {
  case Predicate::Eq:
    return isEqual(a, b);
  case Predicate::Ne:
    return 1 - isEqual(a, b);
  case Predicate::Lt:
    return isAtLeast(b, a + 1);
  case Predicate::Le:
    return isAtLeast(b, a);
  case Predicate::Gt:
    return isAtLeast(a, b + 1);
  case Predicate::Ge:
    return isAtLeast(a, b);
  }
  llvm_unreachable("all predicates are handled");
}

} // namespace doppio
