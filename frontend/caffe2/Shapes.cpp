#include "frontend/caffe2/Shapes.h"

#include "ir/Error.h"
#include "ir/Limits.h"
#include "ir/builder/Control.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

static int64_t boundary(const Tensor &x, int64_t axis) {
  return axis == x.rank() ? axis : x.axis(axis);
}

Shape sizesBefore(const Tensor &x, int64_t axis) {
  return Shape(ArrayRef(x.spec().shape).take_front(boundary(x, axis)));
}

Shape sizesFrom(const Tensor &x, int64_t axis) {
  return Shape(ArrayRef(x.spec().shape).drop_front(boundary(x, axis)));
}

Shape join(std::initializer_list<ArrayRef<Size>> parts) {
  Shape shape;
  for (ArrayRef<Size> part : parts)
    append_range(shape, part);
  return shape;
}

Shape withRows(const Size &count, const Tensor &x) { return join({{count}, sizesFrom(x, 1)}); }

Tensor asMatrix(const Tensor &x, int64_t axis) {
  return reshape(x, {product(sizesBefore(x, axis)), product(sizesFrom(x, axis))});
}

Tensor asVector(const Tensor &x) { return reshape(x, {x.numElements()}); }

Tensor asScalar(const Tensor &x, const Twine &what) { return withElements(x, {}, what); }

Shape asCounts(const Tensor &x, const Twine &what) {
  Builder &builder = x.builder();
  if (std::optional<Shape> known = tryEvaluateSizes(x)) {
    for (const Size &size : *known)
      builder.require(Predicate::Ge, size, 0, what + " must not be negative");
    return *known;
  }
  Tensor values = convert(asVector(x), Element::I64);
  if (!values.size(0).isStatic() || values.size(0).value() > kMaxComputedSizes)
    fail("{0} must be a short list of a fixed length, but is {1}", what.str(), x.spec());
  builder.check((values >= 0) & (values <= Size::kMaxSymbol), what + " is out of range");
  return map_to_vector<4>(axisRange(0, values.size(0).value()),
                          [&](int64_t i) { return bindSize(slice(values, 0, i, 1)); });
}

Size asCount(const Tensor &x, const Twine &what) {
  return asCounts(asScalar(x, what), what).front();
}

// A symbol is never negative, so a signed value is the difference of two.
Shape asSizes(const Tensor &x, const Twine &what) {
  if (std::optional<Shape> known = tryEvaluateSizes(x))
    return *known;
  Tensor values = convert(x, Element::I64);
  Shape sizes = asCounts(maximum(values, 0), what), negative = asCounts(-minimum(values, 0), what);
  for (auto [size, below] : zip_equal(sizes, negative))
    size = size - below;
  return sizes;
}

Size asSize(const Tensor &x, const Twine &what) { return asSizes(asScalar(x, what), what).front(); }

Size extentOfIndices(const Tensor &indices) {
  return asCount(maximum(reduceAll(Combine::Max, convert(indices, Element::I64)), -1) + 1,
                 "the largest index");
}

Tensor withRank(const Tensor &x, int64_t rank, const Twine &what) {
  if (x.rank() != rank)
    fail("{0} must have rank {1}, not {2}", what.str(), rank, x.rank());
  return x;
}

Tensor shapedLike(const Tensor &x, const Tensor &first) {
  return expectShape(x, first.shape(), "the inputs must have one shape");
}

} // namespace doppio::frontend::caffe2
