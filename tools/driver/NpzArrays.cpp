#include "tools/driver/verify/Arrays.h"

#include "codegen/library/Descriptors.h"
#include "llvm/ADT/STLExtras.h"

#include <sstream>

namespace doppio::verification {

npz::ElementType toNpz(Element element) {
  return {static_cast<uint8_t>(codegen::typeCode(element)),
          static_cast<uint8_t>(8 * bytesOf(element))};
}

npz::Array toNpz(const Array &array) {
  npz::Array copy({toNpz(array.element()), array.shape().vec()});
  llvm::copy(array.bytes(), copy.data());
  return copy;
}

Array fromNpz(const npz::ArrayView &view) {
  std::ostringstream element;
  element << view.type.element;
  Array copy(parseElement(element.str()).value(), view.type.sizes);
  llvm::copy(view.bytes, copy.mutableData());
  return copy;
}

} // namespace doppio::verification
