#include "ir/Error.h"
#include "ir/builder/Tensor.h"

using namespace mlir;

namespace doppio {

static Shape withBatch(ArrayRef<Size> batch, const Tensor &matrices) {
  Shape shape(batch);
  shape.append({matrices.size(-2), matrices.size(-1)});
  return shape;
}

Tensor matmul(const Tensor &a, const Tensor &b) {
  if (a.rank() == 0 || b.rank() == 0)
    fail("{0} cannot be multiplied by {1}: a factor has rank 0", a.spec(), b.spec());
  if (b.rank() == 1)
    return squeeze(matmul(a, unsqueeze(b, -1)), -1);
  if (a.rank() == 1)
    return squeeze(matmul(unsqueeze(a, 0), b), -2);

  Size depth = b.size(-2).isStatic() ? b.size(-2) : a.size(-1);
  std::string mismatch = llvm::formatv("{0} has {1} columns, but {2} has {3} rows", a.spec(),
                                       a.size(-1), b.spec(), b.size(-2));
  Tensor lhs = expectSize(a, -1, depth, mismatch), rhs = expectSize(b, -2, depth, mismatch);
  ArrayRef<Size> rhsBatch = ArrayRef(b.spec().shape).drop_back(2);
  Shape batch = broadcastShapes(a.builder(), ArrayRef(a.spec().shape).drop_back(2), rhsBatch);
  lhs = broadcastTo(lhs, withBatch(batch, lhs));
  rhs = product(rhsBatch) == 1 ? reshape(rhs, withBatch({}, rhs))
                               : broadcastTo(rhs, withBatch(batch, rhs));
  return a.builder().create("matmul", {lhs, rhs});
}

static std::array<NamedAttribute, 3> settingsOf(const Tensor &x, ArrayRef<int64_t> strides,
                                                ArrayRef<int64_t> dilations, int64_t groups) {
  OpBuilder &ops = x.builder().opBuilder();
  return {{{"strides", ops.getDenseI64ArrayAttr(strides)},
           {"dilations", ops.getDenseI64ArrayAttr(dilations)},
           {"groups", ops.getI64IntegerAttr(groups)}}};
}

static Tensor createConvolution(StringRef name, Tensor x, const Size &channels,
                                const Tensor &filter, ArrayRef<int64_t> strides,
                                ArrayRef<int64_t> dilations, int64_t groups) {
  if (!x.size(-1).isStatic())
    x = expectSize(x, -1, channels, "the weights expect " + channels.str() + " channels");
  return x.builder().create(name, {x, filter}, settingsOf(x, strides, dilations, groups));
}

Tensor conv(const Tensor &x, const Tensor &filter, ArrayRef<int64_t> strides,
            ArrayRef<int64_t> dilations, int64_t groups) {
  return createConvolution("conv", x, filter.size(-2) * groups, filter, strides, dilations, groups);
}

Tensor convTranspose(const Tensor &x, const Tensor &filter, ArrayRef<int64_t> strides,
                     ArrayRef<int64_t> dilations, int64_t groups) {
  return createConvolution("conv_transpose", x, filter.size(-1), filter, strides, dilations,
                           groups);
}

Tensor convFilter(const Tensor &x, const Tensor &y, ArrayRef<Size> window,
                  ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations, int64_t groups) {
  Shape filter(window);
  filter.append({floorDiv(x.size(-1), groups), y.size(-1)});
  return x.builder().create("conv_filter", {x, y}, settingsOf(x, strides, dilations, groups),
                            TensorSpec{x.element(), filter});
}

} // namespace doppio
