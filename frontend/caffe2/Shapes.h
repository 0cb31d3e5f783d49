#ifndef DOPPIO_FRONTEND_CAFFE2_SHAPES_H
#define DOPPIO_FRONTEND_CAFFE2_SHAPES_H

#include "frontend/layers/Sizes.h"

namespace doppio::frontend::caffe2 {

/// The sizes of `x` before, and from, a place between its axes. `axis` may be the rank, and counts
/// from the end if it is negative.
Shape sizesBefore(const Tensor &x, int64_t axis);
Shape sizesFrom(const Tensor &x, int64_t axis);
Shape join(std::initializer_list<llvm::ArrayRef<Size>> parts);
/// The shape of `count` rows like those of `x`.
Shape withRows(const Size &count, const Tensor &x);

/// Caffe2's view of a tensor as a matrix: the axes before `axis` make the rows.
Tensor asMatrix(const Tensor &x, int64_t axis);
Tensor asVector(const Tensor &x);

// `what` names the tensor in the error, as in "the bias".

/// `x`, which has one element, with rank 0.
Tensor asScalar(const Tensor &x, const llvm::Twine &what);
/// The integers in `x`, whose number is fixed. Those that data decides become symbols.
Shape asSizes(const Tensor &x, const llvm::Twine &what);
Size asSize(const Tensor &x, const llvm::Twine &what);
/// Likewise, for integers that must not be negative.
Shape asCounts(const Tensor &x, const llvm::Twine &what);
Size asCount(const Tensor &x, const llvm::Twine &what);
/// One more than the largest of `indices`, or 0 if there is none.
Size extentOfIndices(const Tensor &indices);
Tensor withRank(const Tensor &x, int64_t rank, const llvm::Twine &what);
/// `x`, which has the shape of the operator's first input.
Tensor shapedLike(const Tensor &x, const Tensor &first);

} // namespace doppio::frontend::caffe2

#endif
