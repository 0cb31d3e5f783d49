#include "passes/LongAxes.h"
#include "passes/simplify/Rules.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// A transpose that moves only axes of size 1 is a view.
static Tensor transposeAsReshape(TransposeOp op, Builder &builder) {
  Ints moved = longAxesOf(shapeOf(op.getInput()), op.getPermutation());
  return llvm::is_sorted(moved) ? reshape(builder.wrap(op.getInput()), shapeOf(op)) : Tensor();
}

/// Two transposes are one, though axes of size 1 come and go between them.
static Tensor joinTransposes(TransposeOp op, Builder &builder) {
  auto view = op.getInput().getDefiningOp<ReshapeOp>();
  auto inner = view ? view.getInput().getDefiningOp<TransposeOp>() : nullptr;
  if (!inner)
    return {};
  Shape from = shapeOf(inner), to = shapeOf(view);
  Ints before = longAxesOf(from), after = longAxesOf(to);
  if (permute(from, before) != permute(to, after))
    return {};
  Ints permutation;
  for (int64_t axis : axisRange(0, rankOf(inner)))
    if (from[axis] == 1)
      permutation.push_back(axis);
  for (int64_t axis : op.getPermutation())
    if (to[axis] != 1)
      permutation.push_back(before[llvm::find(after, axis) - after.begin()]);
  return transpose(builder.wrap(inner.getInput()),
                   permute(Ints(inner.getPermutation()), permutation));
}

static Tensor broadcastAsReshape(BroadcastOp op, Builder &builder) {
  Shape from = shapeOf(op.getInput()), to = shapeOf(op);
  from.insert(from.begin(), to.size() - from.size(), 1);
  return from == to ? reshape(builder.wrap(op.getInput()), to) : Tensor();
}

static Tensor transposeBeforeBroadcast(TransposeOp op, Builder &builder) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return {};
  Tensor small = builder.wrap(broadcast.getInput());
  small = transpose(unsqueeze(small, axisRange(0, rankOf(op) - small.rank())), op.getPermutation());
  return builder.create("broadcast", small, {}, specOf(op));
}

/// Rearranging equal elements changes nothing.
static Tensor moveSplat(Operation *op, Builder &builder) {
  if (!isa<ReshapeOp, SliceOp, GatherOp>(op))
    return {};
  auto broadcast = op->getOperand(0).getDefiningOp<BroadcastOp>();
  if (!broadcast || product(shapeOf(broadcast.getInput())) != 1)
    return {};
  return broadcastTo(reshape(builder.wrap(broadcast.getInput()), {}), shapeOf(op->getResult(0)));
}

static Tensor joinSlices(SliceOp op, Builder &builder) {
  auto inner = op.getInput().getDefiningOp<SliceOp>();
  if (!inner)
    return {};
  Shape starts(inner.getStarts().getSizes());
  Ints steps(inner.getSteps());
  for (auto [start, step, outerStart, outerStep] :
       llvm::zip(starts, steps, op.getStarts().getSizes(), op.getSteps())) {
    start += outerStart * step;
    step = (Size(step) * outerStep).value();
  }
  return stridedSlice(builder.wrap(inner.getInput()), starts, steps, shapeOf(op));
}

static bool isDense(ArrayRef<int64_t> steps) {
  return llvm::all_of(steps, [](int64_t step) { return step == 1; });
}

static Tensor cropPad(SliceOp op, Builder &builder) {
  auto inner = op.getInput().getDefiningOp<PadOp>();
  if (!inner || !isDense(op.getSteps()))
    return {};
  Shape starts(inner.getStarts().getSizes());
  for (auto [start, cut] : llvm::zip(starts, op.getStarts().getSizes()))
    start += -cut;
  return stridedPad(builder.wrap(inner.getInput()), starts, inner.getSteps(), shapeOf(op),
                    builder.wrap(inner.getFill()));
}

static Tensor joinPads(PadOp op, Builder &builder) {
  auto inner = op.getInput().getDefiningOp<PadOp>();
  if (!inner || !isDense(op.getSteps()) || inner.getFill() != op.getFill())
    return {};
  Shape starts(inner.getStarts().getSizes());
  for (auto [start, step, from, to] :
       llvm::zip(starts, inner.getSteps(), shapeOf(inner.getInput()), shapeOf(inner)))
    if (!provablyNonNegative(start) || !provablyNonNegative(to - 1 - start - (from - 1) * step))
      return {};
  for (auto [start, outer] : llvm::zip(starts, op.getStarts().getSizes()))
    start += outer;
  return stridedPad(builder.wrap(inner.getInput()), starts, inner.getSteps(), shapeOf(op),
                    builder.wrap(op.getFill()));
}

static Tensor padAsSlice(PadOp op, Builder &builder) {
  Shape starts;
  for (auto [start, from, to] :
       llvm::zip(op.getStarts().getSizes(), shapeOf(op.getInput()), shapeOf(op))) {
    if (!provablyNonNegative(-start) || !provablyNonNegative(from + start - to))
      return {};
    starts.push_back(-start);
  }
  if (!isDense(op.getSteps()))
    return {};
  return stridedSlice(builder.wrap(op.getInput()), starts, op.getSteps(), shapeOf(op));
}

/// A slice that is exactly one input of a concat.
static Tensor sliceOfConcat(SliceOp op, Builder &builder) {
  auto concat = op.getInput().getDefiningOp<ConcatOp>();
  if (!concat || !isDense(op.getSteps()))
    return {};
  Shape start(rankOf(op), 0);
  for (Value input : concat.getInputs()) {
    if (input.getType() == op.getType() && ArrayRef(start) == op.getStarts().getSizes())
      return builder.wrap(input);
    start[concat.getAxis()] += shapeOf(input)[concat.getAxis()];
  }
  return {};
}

static Tensor gatherAsSlice(GatherOp op, Builder &builder) {
  Tensor indices = builder.wrap(op.getIndices()), x = builder.wrap(op.getInput());
  if (indices.numElements() != 1 ||
      !isa_and_nonnull<ConstantOp, SizesOp>(indices.value().getDefiningOp()))
    return {};
  std::optional<Shape> index = tryEvaluateSizes(indices);
  Size size = x.size(op.getAxis());
  if (!index || size == 0)
    return {};
  Shape starts(x.rank(), 0), shape = x.shape();
  starts[op.getAxis()] = index->front() == size - 1 ? size - 1
                         : index->front() == 0      ? 0
                                                    : min(max(index->front(), 0), size - 1);
  shape[op.getAxis()] = 1;
  return reshape(stridedSlice(x, starts, Ints(x.rank(), 1), shape), shapeOf(op));
}

void addMovementRules(Rules &rules) {
  rules.add(transposeBeforeBroadcast);
  rules.add(transposeAsReshape);
  rules.add(joinTransposes);
  rules.add(broadcastAsReshape);
  rules.add(moveSplat);
  rules.add(joinSlices);
  rules.add(cropPad);
  rules.add(joinPads);
  rules.add(padAsSlice);
  rules.add(sliceOfConcat);
  rules.add(gatherAsSlice);
}

} // namespace doppio
