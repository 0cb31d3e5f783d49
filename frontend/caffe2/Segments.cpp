#include "frontend/caffe2/Segments.h"

#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"

namespace doppio::frontend::caffe2 {

Tensor checkLengths(const Tensor &lengths, const Size &limit) {
  Tensor wide = convert(lengths, Element::I64);
  wide.builder().check((wide >= 0) & (wide <= limit),
                       "a length is negative, or larger than the data");
  return wide;
}

Size totalLength(const Tensor &lengths) {
  return asCount(reduceAll(Combine::Sum, convert(lengths, Element::I64)), "the sum of the lengths");
}

Segments::Segments(const Tensor &lengths, const Size &rows)
    : rows(rows), checked(checkLengths(withRank(lengths, 1, "the lengths"), rows)),
      ends(cumulate(Combine::Sum, checked, 0)) {
  lengths.builder().check(equal(reduceAll(Combine::Sum, checked), rows),
                          "the lengths do not add up to the number of rows that they cover");
}

// A row's segment is the number of segments that end at or before it.
Tensor Segments::ids() const { return cumulate(Combine::Sum, countIds(ends, rows), 0); }

Tensor Segments::ranks() const { return ends.builder().iota(rows) - gather(starts(), ids(), 0); }

} // namespace doppio::frontend::caffe2
