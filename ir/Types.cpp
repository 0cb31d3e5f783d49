#include "ir/Types.h"

#include "ir/Error.h"
#include "ir/Limits.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio {

TensorSpec TensorSpec::of(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  std::optional<Element> element = tensor ? toElement(tensor.getElementType()) : std::nullopt;
  if (!element)
    fail("{0} is not a ranked tensor of a supported element type", type);
  requireRank(tensor.getRank());
  auto encoding = dyn_cast_or_null<net::SizesAttr>(tensor.getEncoding());
  ArrayRef<Size> dynamic = encoding ? encoding.getSizes() : ArrayRef<Size>();
  if (dynamic.size() != static_cast<size_t>(tensor.getNumDynamicDims()))
    fail("{0} must name each of its dynamic sizes in a #net.sizes encoding", type);
  if (llvm::any_of(dynamic, [](const Size &size) { return size.isStatic(); }))
    fail("{0} names a number as a dynamic size", type);
  TensorSpec spec{*element, {}};
  for (int64_t size : tensor.getShape())
    spec.shape.push_back(ShapedType::isDynamic(size) ? dynamic.consume_front() : size);
  return spec;
}

RankedTensorType TensorSpec::toType(MLIRContext *context) const {
  requireRank(shape.size());
  Ints sizes;
  Shape dynamic;
  double elements = 1;
  for (const Size &size : shape) {
    if (!size.isStatic()) {
      sizes.push_back(ShapedType::kDynamic);
      dynamic.push_back(size);
      continue;
    }
    if (size.value() < 0)
      fail("the type {0} has a negative size", *this);
    sizes.push_back(size.value());
    elements *= std::max(size.estimate(), 1.0);
  }
  if (elements > kMaxElements)
    fail("a tensor of type {0} is too large", *this);
  return RankedTensorType::get(sizes, doppio::toType(element, context),
                               dynamic.empty() ? nullptr : net::SizesAttr::get(context, dynamic));
}

std::string TensorSpec::str() const { return nameOf(element).str() + toString(shape); }

raw_ostream &operator<<(raw_ostream &os, const TensorSpec &spec) { return os << spec.str(); }

Element elementOf(Value value) { return specOf(value).element; }
int64_t rankOf(Value value) { return cast<RankedTensorType>(value.getType()).getRank(); }

Ints invertPermutation(ArrayRef<int64_t> permutation) {
  Ints inverse(permutation.size());
  for (auto [position, axis] : llvm::enumerate(permutation))
    inverse[axis] = static_cast<int64_t>(position);
  return inverse;
}

Ints axisRange(int64_t begin, int64_t end) {
  return llvm::to_vector<4>(llvm::seq(begin, std::max(begin, end)));
}

} // namespace doppio
