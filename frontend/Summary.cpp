#include "frontend/Summary.h"

#include "ir/Symbols.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace doppio::frontend {

Summary::Tensor Summary::Tensor::of(llvm::StringRef name, const std::optional<TensorSpec> &spec) {
  Tensor tensor{name.str()};
  if (spec) {
    tensor.element = nameOf(spec->element);
    llvm::append_range(tensor.sizes.emplace(), llvm::map_range(spec->shape, withoutTwins));
  }
  return tensor;
}

std::string Summary::Tensor::type() const {
  if (!sizes)
    return element;
  auto spell = [](const std::optional<Size> &size) { return size ? size->str() : "?"; };
  return element + "[" + llvm::join(llvm::map_range(*sizes, spell), ",") + "]";
}

void Summary::Weights::add(llvm::ArrayRef<int64_t> shape, int64_t bits) {
  ++count;
  int64_t own = 1, ownBits = 0, allElements = 0, allBytes = 0;
  bool isSound = llvm::all_of(
      shape, [&](int64_t size) { return size >= 0 && !llvm::MulOverflow(own, size, own); });
  isSound = isSound && !llvm::MulOverflow(own, bits, ownBits) &&
            !llvm::AddOverflow(elements, own, allElements) &&
            !llvm::AddOverflow(bytes, llvm::divideCeilSigned(ownBits, int64_t(8)), allBytes);
  if (isSound) {
    elements = allElements;
    bytes = allBytes;
  }
  isLowerBound |= !isSound || bits == 0;
}

} // namespace doppio::frontend
