#include "ir/Error.h"
#include "ir/builder/Tensor.h"

using namespace mlir;

namespace doppio {

static Tensor asIndices(const Tensor &indices) {
  if (!isInteger(indices.element()))
    fail("the indices are {0}, but must be integers", indices.spec());
  return convert(indices, Element::I64);
}

Tensor gather(const Tensor &x, const Tensor &indices, int64_t axis) {
  Builder &builder = x.builder();
  Shape rest = x.shape();
  rest.erase(rest.begin() + x.axis(axis));
  if (!builder.provesAtLeast(x.size(axis), 1))
    builder.require(Predicate::Ge, x.size(axis), min(product(rest) * indices.numElements(), 1),
                    "elements are taken from an axis that is empty");
  return builder.create("gather", {x, asIndices(indices)},
                        {{"axis", builder.opBuilder().getI64IntegerAttr(x.axis(axis))}});
}

Tensor scatter(Combine combine, const Tensor &x, const Tensor &indices, const Tensor &updates,
               int64_t axis) {
  Builder &builder = x.builder();
  Shape shape = x.shape(), inner = indices.shape();
  shape.insert(shape.erase(shape.begin() + x.axis(axis)), inner.begin(), inner.end());
  Tensor fitted = expectShape(updates, shape,
                              "the updates are " + updates.spec().str() +
                                  ", but must have the shape " + toString(shape));
  return builder.create("scatter", {x, asIndices(indices), fitted},
                        {{"combine", net::CombineAttr::get(builder.context(), combine)},
                         {"axis", builder.opBuilder().getI64IntegerAttr(x.axis(axis))}});
}

static Tensor checkRange(const Tensor &indices, const Size &low, const Size &size) {
  Tensor wide = asIndices(indices);
  wide.builder().check((wide >= (isUnsigned(indices.element()) ? 0 : low)) & (wide < size),
                       "an index is out of range for an axis of size " + size.str());
  return wide;
}

Tensor checkIndices(const Tensor &indices, const Size &size) {
  return checkRange(indices, 0, size);
}

Tensor wrapIndices(const Tensor &indices, const Size &size) {
  Tensor wide = checkRange(indices, -size, size);
  return select(wide < 0, wide + size, wide);
}

Tensor positions(const Tensor &like, int64_t axis) {
  Shape shape(like.rank(), 1);
  shape[like.axis(axis)] = like.size(axis);
  return reshape(like.builder().iota(like.size(axis)), shape);
}

} // namespace doppio
