#include "ir/Error.h"
#include "ir/Tiling.h"
#include "ir/builder/Tensor.h"

using namespace mlir;

namespace doppio {

static Ints sortedAxes(const Tensor &x, ArrayRef<int64_t> axes) {
  Ints sorted = llvm::map_to_vector<4>(axes, [&](int64_t axis) { return x.axis(axis); });
  llvm::sort(sorted);
  sorted.erase(llvm::unique(sorted), sorted.end());
  return sorted;
}

static NamedAttribute listOf(const Tensor &x, StringRef name, ArrayRef<int64_t> values) {
  return {name, DenseI64ArrayAttr::get(x.builder().context(), values)};
}

static NamedAttribute axisOf(const Tensor &x, int64_t axis) {
  return {"axis", x.builder().opBuilder().getI64IntegerAttr(x.axis(axis))};
}

static NamedAttribute combineOf(const Tensor &x, Combine combine) {
  return {"combine", net::CombineAttr::get(x.builder().context(), combine)};
}

Tensor reduce(Combine combine, const Tensor &x, ArrayRef<int64_t> axes) {
  return x.builder().create("reduce", x,
                            {combineOf(x, combine), listOf(x, "axes", sortedAxes(x, axes))});
}

Tensor sum(const Tensor &x, ArrayRef<int64_t> axes) { return reduce(Combine::Sum, x, axes); }

Tensor mean(const Tensor &x, ArrayRef<int64_t> axes) {
  Size count = product(permute(x.shape(), sortedAxes(x, axes)));
  if (count == 1)
    return x;
  // Neither the sum nor the count need fit a narrow type.
  Element wide = isFloat(x.element())       ? computeElement(x.element())
                 : bytesOf(x.element()) < 8 ? Element::I64
                                            : x.element();
  return convert(sum(convert(x, wide), axes) / count, x.element());
}

Tensor reduceAll(Combine combine, const Tensor &x) {
  return reshape(reduce(combine, x, axisRange(0, x.rank())), {});
}

Tensor cumulate(Combine combine, const Tensor &x, int64_t axis) {
  return x.builder().create("cumulate", x, {combineOf(x, combine), axisOf(x, axis)});
}

Tensor pool(Combine combine, const Tensor &x, ArrayRef<int64_t> window, ArrayRef<int64_t> strides,
            ArrayRef<int64_t> dilations) {
  return x.builder().create("pool", x,
                            {combineOf(x, combine), listOf(x, "window", window),
                             listOf(x, "strides", strides), listOf(x, "dilations", dilations)});
}

Tensor unfold(const Tensor &x, ArrayRef<int64_t> window, ArrayRef<int64_t> strides,
              ArrayRef<int64_t> dilations) {
  return x.builder().create("unfold", x,
                            {listOf(x, "window", window), listOf(x, "strides", strides),
                             listOf(x, "dilations", dilations)});
}

Tensor fold(const Tensor &x, ArrayRef<int64_t> window, ArrayRef<int64_t> strides,
            ArrayRef<int64_t> dilations, ArrayRef<Size> shape) {
  return x.builder().create("fold", x,
                            {listOf(x, "window", window), listOf(x, "strides", strides),
                             listOf(x, "dilations", dilations)},
                            TensorSpec{x.element(), Shape(shape)});
}

Tensor argsort(const Tensor &x, int64_t axis, bool descending) {
  Element wide = isFloat(x.element())          ? Element::F64
                 : x.element() == Element::U64 ? Element::U64
                                               : Element::I64;
  SmallVector<NamedAttribute, 1> attributes;
  if (descending)
    attributes.emplace_back("descending", UnitAttr::get(x.builder().context()));
  return moveAxis(x.builder().create("argsort", convert(moveAxis(x, axis, -1), wide), attributes),
                  -1, axis);
}

Tensor softmax(const Tensor &x, int64_t axis) {
  return x.builder().create("softmax", x, axisOf(x, axis));
}

Tensor logSoftmax(const Tensor &x, int64_t axis) {
  return x.builder().create("softmax", x,
                            {axisOf(x, axis), {"log", UnitAttr::get(x.builder().context())}});
}

Tensor normalize(const Tensor &x, ArrayRef<int64_t> axes, double epsilon) {
  return x.builder().create("normalize", x,
                            {listOf(x, "axes", sortedAxes(x, axes)),
                             {"epsilon", x.builder().opBuilder().getF64FloatAttr(epsilon)}});
}

Tensor rmsNormalize(const Tensor &x, ArrayRef<int64_t> axes, double epsilon) {
  return x.builder().create("normalize", x,
                            {listOf(x, "axes", sortedAxes(x, axes)),
                             {"epsilon", x.builder().opBuilder().getF64FloatAttr(epsilon)},
                             {"rms", UnitAttr::get(x.builder().context())}});
}

} // namespace doppio
