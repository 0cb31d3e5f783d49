#include "ir/Gpu.h"
#include "ir/IndexMap.h"
#include "ir/Tiling.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/layout/Panels.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "passes/Passes.h.inc"

static int64_t panelWidthFor(Operation *op, const Size &rows, const Size &columns) {
  if (!isForGpu(op))
    return choosePanelWidth(targetOf(op), elementOf(op->getResult(0)), rows, columns);
  int64_t width = 8;
  while (width < 64 && width < boundsOf(columns).high)
    width *= 2;
  return width;
}

/// Whether it is A'B with a tall B, made at each call, that has many times the columns of A. This
/// is the gradient of a narrow layer's weights, and (B'A)' packs the narrow operand.
static bool isBetterTransposed(MatMulOp op) {
  Operation *lhs = op.getLhs().getDefiningOp(), *rhs = op.getRhs().getDefiningOp();
  if (isForGpu(op) || rankOf(op) != 2 || !lhs || !swapsLastAxes(lhs) || !rhs ||
      rhs->getBlock() != op->getBlock() || isa<ConstantOp, TransposeOp>(rhs))
    return false;
  double rows = shapeOf(op).front().estimate(), columns = shapeOf(op).back().estimate();
  return 8 * rows <= columns && columns <= shapeOf(op.getRhs()).front().estimate();
}

static Tensor packMatMul(MatMulOp op, Builder &builder) {
  if (isLibraryProduct(op))
    return {};
  Tensor lhs = builder.wrap(op.getLhs()), rhs = builder.wrap(op.getRhs());
  bool swaps = isBetterTransposed(op);
  if (swaps)
    std::tie(lhs, rhs) = std::pair(transposeMatrix(rhs), transposeMatrix(lhs));
  Size rows = rhs.rank() > 2 ? lhs.size(-2) : product(ArrayRef(lhs.spec().shape).drop_back());
  int64_t width = panelWidthFor(op, rows, rhs.size(-1));
  TensorSpec spec = specOf(op);
  if (swaps)
    std::swap(spec.shape[0], spec.shape[1]);
  Tensor result =
      builder.create("packed_matmul", {lhs, moveAxis(cutColumns(rhs, width), -2, -3)}, {}, spec);
  return swaps ? transposeMatrix(result) : result;
}

/// `[..., groups * F]` as `[groups, P, ..., width]`, for a product with that many rows.
static Tensor groupPanels(Operation *op, const Tensor &x, int64_t groups, const Size &rows) {
  Shape shape = x.shape();
  Size columns = floorDiv(shape.pop_back_val(), groups);
  shape.append({groups, columns});
  int64_t width = panelWidthFor(op, rows, columns);
  return moveAxis(moveAxis(cutColumns(reshape(x, shape), width), -2, 0), -2, 0);
}

template <typename Op>
static Tensor packConvolution(Op op, Builder &builder) {
  constexpr bool kIsForward = std::is_same_v<Op, ConvOp>;
  if constexpr (kIsForward)
    if (isDepthwise(op))
      return {};
  Tensor panels = groupPanels(op, builder.wrap(op->getOperand(1)), op.getGroups(),
                              product(ArrayRef(shapeOf(op)).drop_back()));
  return builder.create(
      kIsForward ? "packed_conv" : "packed_conv_filter", {builder.wrap(op.getInput()), panels},
      {{"strides", op.getStridesAttr()}, {"dilations", op.getDilationsAttr()}}, specOf(op));
}

namespace {
struct PackWeights : impl::PackWeightsBase<PackWeights> {
  void runOnOperation() override {
    Rules rules;
    rules.add(packMatMul);
    rules.add(packConvolution<ConvOp>);
    rules.add(packConvolution<ConvFilterOp>);
    if (failed(rules.apply(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
