#include "ir/IndexMap.h"
#include "ir/Tiling.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "passes/Passes.h.inc"

/// `[..., N]` as `[..., P, width]`, padded with zeros.
static Tensor cutColumns(const Tensor &x, int64_t width) {
  Size panels = ceilDiv(x.size(-1), width);
  Shape shape = x.shape();
  shape.back() = panels * width;
  Tensor padded = stridedPad(x, Shape(x.rank(), 0), Ints(x.rank(), 1), shape);
  shape.back() = panels;
  shape.push_back(width);
  return reshape(padded, shape);
}

static Tensor packMatMul(MatMulOp op, Builder &builder) {
  Tensor lhs = builder.wrap(op.getLhs()), rhs = builder.wrap(op.getRhs());
  Size rows = rhs.rank() > 2 ? lhs.size(-2) : product(ArrayRef(lhs.spec().shape).drop_back());
  int64_t width = choosePanelWidth(targetOf(op), lhs.element(), rows, rhs.size(-1));
  return builder.create("packed_matmul", {lhs, moveAxis(cutColumns(rhs, width), -2, -3)}, {},
                        specOf(op));
}

static Tensor packConv(ConvOp op, Builder &builder) {
  if (isDepthwise(op))
    return {};
  Tensor filter = builder.wrap(op.getFilter());
  Shape shape = filter.shape();
  Size filters = floorDiv(shape.back(), op.getGroups());
  shape.back() = op.getGroups();
  shape.push_back(filters);
  int64_t width = choosePanelWidth(targetOf(op), filter.element(),
                                   product(ArrayRef(shapeOf(op)).drop_back()), filters);
  Tensor panels = moveAxis(moveAxis(cutColumns(reshape(filter, shape), width), -2, 0), -2, 0);
  return builder.create("packed_conv", {builder.wrap(op.getInput()), panels},
                        {{"strides", op.getStridesAttr()}, {"dilations", op.getDilationsAttr()}},
                        specOf(op));
}

namespace {
struct PackWeights : impl::PackWeightsBase<PackWeights> {
  void runOnOperation() override {
    Rules rules;
    rules.add(packMatMul);
    rules.add(packConv);
    if (failed(rules.apply(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
