// Layers that find or address single elements.

#include "frontend/layers/Layers.h"
#include "ir/Error.h"
#include "ir/builder/Training.h"

namespace doppio::frontend {

Tensor argReduce(Combine combine, const Tensor &input, int64_t axis, bool last) {
  Tensor x = stopGradient(input);
  x.builder().require(Predicate::Ge, x.size(axis), 1, "the axis to search is empty");
  Tensor isExtreme = equal(x, reduce(combine, x, axis));
  if (isFloat(x.element()))
    isExtreme = isExtreme | notEqual(x, x);
  Tensor candidates = select(isExtreme, positions(x, axis), last ? Size(0) : x.size(axis));
  return withoutDerivative(reduce(last ? Combine::Max : Combine::Min, candidates, axis), input);
}

Tensor rowOf(const Tensor &x, const Size &number) { return squeeze(slice(x, 0, number, 1), 0); }

Tensor countIds(const Tensor &ids, const Size &count, Element element) {
  Builder &builder = ids.builder();
  return scatter(Combine::Sum, builder.full(count, 0, element), ids,
                 builder.full(ids.shape(), 1, element), 0);
}

/// Where the elements that `indices` addresses lie in the flattened `x`.
static Tensor flatOffsets(const Tensor &x, const Tensor &indices, int64_t axis) {
  axis = x.axis(axis);
  if (indices.rank() != x.rank())
    fail("the indices have rank {0}, but the data has rank {1}", indices.rank(), x.rank());
  Tensor offsets;
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (i != axis)
      x.builder().require(Predicate::Ge, x.size(i), indices.size(i),
                          llvm::formatv("the indices are longer than the data along axis {0}", i));
    Tensor position = i == axis ? convert(indices, Element::I64) : positions(indices, i);
    offsets = offsets ? offsets * x.size(i) + position : position;
  }
  return offsets;
}

Tensor gatherElements(const Tensor &x, const Tensor &indices, int64_t axis) {
  Tensor offsets = flatOffsets(x, indices, axis);
  return gather(reshape(x, x.numElements()), offsets, 0);
}

Tensor scatterElements(Combine combine, const Tensor &x, const Tensor &indices,
                       const Tensor &updates, int64_t axis) {
  Tensor offsets = flatOffsets(x, indices, axis);
  Tensor values = expectShape(updates, offsets.shape(), "the updates and indices differ in shape");
  return reshape(scatter(combine, reshape(x, x.numElements()), offsets, values, 0), x.shape());
}

} // namespace doppio::frontend
