#include "tools/driver/NpzArrays.h"

#include "codegen/library/Descriptors.h"
#include "llvm/ADT/STLExtras.h"

#include <sstream>

namespace doppio {

npz::ElementType toNpz(Element element) {
  return {static_cast<uint8_t>(codegen::typeCode(element)),
          static_cast<uint8_t>(8 * bytesOf(element))};
}

npz::Array toNpz(const Array &array) {
  npz::Array copy({toNpz(array.element()), array.shape().vec()});
  llvm::copy(array.bytes(), copy.data());
  return copy;
}

Element fromNpz(npz::ElementType type) {
  // Readers admit only types that we have, and spell them as we do.
  std::ostringstream name;
  name << type;
  return parseElement(name.str()).value();
}

Array fromNpz(const npz::ArrayView &view) {
  Array copy(fromNpz(view.type.element), view.type.sizes);
  llvm::copy(view.bytes, copy.mutableData());
  return copy;
}

} // namespace doppio
