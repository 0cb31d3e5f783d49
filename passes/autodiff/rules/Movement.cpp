// A movement is a linear map, and its derivative is its transpose.

#include "passes/autodiff/rules/Derivatives.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

using A = const Adjoint &;

static Tensor zerosLike(const Tensor &x) { return x.builder().full(x.shape(), 0, x.element()); }

static Tensor unbroadcast(A a) {
  Shape from = a.x().shape();
  from.insert(from.begin(), a.dy.rank() - a.x().rank(), 1);
  Ints repeated = axisRange(0, a.dy.rank());
  llvm::erase_if(repeated, [&](int64_t axis) { return from[axis] != 1; });
  Tensor dx = sum(a.dy, repeated);
  for (int64_t axis = 0; axis < dx.rank(); ++axis) {
    if (dx.size(axis) == from[axis])
      continue;
    // Only the call tells whether this axis was repeated.
    Shape shape = dx.shape();
    shape[axis] = from[axis];
    Tensor sources = a.builder().iota(dx.size(axis)) * isAtLeast(from[axis], 2);
    dx = scatter(Combine::Sum, a.builder().full(shape, 0, dx.element()), sources, dx, axis);
  }
  return dx;
}

static Tensor unslice(A a) {
  auto op = a.as<SliceOp>();
  Shape starts(op.getStarts().getSizes()), shape = a.x().shape();
  Ints steps(op.getSteps()), cut;
  for (int64_t axis = 0; axis < a.dy.rank(); ++axis)
    if (starts[axis] != 0 || steps[axis] != 1 || a.dy.size(axis) != shape[axis])
      cut.push_back(axis);
  // A loop adds to a few rows in each turn, which a scatter can do without touching the others.
  if (cut.size() == 1 && !starts[cut[0]].isStatic() && op->getParentOfType<LoopOp>()) {
    Tensor rows = a.builder().iota(a.dy.size(cut[0])) * steps[cut[0]] + starts[cut[0]];
    return scatter(Combine::Sum, zerosLike(a.x()), rows, a.dy, cut[0]);
  }
  Tensor dy = a.dy;
  for (int64_t axis : cut)
    if (steps[axis] < 0) {
      dy = reverse(dy, axis);
      starts[axis] += (dy.size(axis) - 1) * steps[axis];
      steps[axis] = -steps[axis];
    }
  return stridedPad(dy, starts, steps, shape);
}

static Tensor unpad(A a) {
  auto op = a.as<PadOp>();
  ArrayRef<Size> starts = op.getStarts().getSizes();
  Tensor input = a.input(0);
  if (a.operand == 1) {
    Tensor isFill = stridedPad(a.builder().full(input.shape(), 0, Element::Bool), starts,
                               op.getSteps(), a.dy.shape(), 1);
    return reduceAll(Combine::Sum, select(isFill, a.dy, 0));
  }
  // What the pad cropped gets zeros.
  Shape shifts, spans;
  for (auto [start, step, size] : llvm::zip(starts, op.getSteps(), input.shape())) {
    shifts.push_back(-start);
    spans.push_back(max((size - 1) * step + 1, 0));
  }
  Tensor spanned = stridedPad(a.dy, shifts, Ints(input.rank(), 1), spans);
  return stridedSlice(spanned, Shape(input.rank(), 0), op.getSteps(), input.shape());
}

static Tensor unconcat(A a) {
  int64_t axis = a.as<ConcatOp>().getAxis();
  Shape starts(a.dy.rank(), 0);
  for (unsigned earlier = 0; earlier < a.operand; ++earlier)
    starts[axis] += a.input(earlier).size(axis);
  return stridedSlice(a.dy, starts, Ints(a.dy.rank(), 1), a.x().shape());
}

static Tensor unscatter(A a) {
  auto op = a.as<ScatterOp>();
  int64_t axis = op.getAxis();
  Tensor input = a.input(0), indices = a.input(1), updates = a.input(2);
  Ints trailing = axisRange(indices.rank(), updates.rank() - axis);
  auto forUpdates = [&](const Tensor &x) { return gather(x, indices, axis); };
  auto ifLands = [&](const Tensor &x) {
    return select(unsqueeze((indices >= 0) & (indices < input.size(axis)), trailing), x, 0);
  };
  auto asNumber = [&](const Tensor &x) { return convert(x, input.element()); };

  switch (op.getCombine()) {
  case Combine::Sum:
    return a.operand == 0 ? a.dy : ifLands(forUpdates(a.dy));
  case Combine::Replace: {
    // The last update of each position wins.
    Tensor order = reshape(a.builder().iota(indices.numElements()), indices.shape());
    Tensor winner = scatter(Combine::Max, a.builder().full(input.size(axis), -1, Element::I64),
                            indices, order, 0);
    if (a.operand == 0)
      return select(unsqueeze(winner < 0, axisRange(1, input.rank() - axis)), a.dy, 0);
    return select(unsqueeze(equal(gather(winner, indices, 0), order), trailing), forUpdates(a.dy),
                  0);
  }
  case Combine::Max:
  case Combine::Min: {
    Tensor stays = equal(input, a.y()), wins = equal(updates, forUpdates(a.y()));
    Tensor share = a.dy / scatter(Combine::Sum, asNumber(stays), indices, asNumber(wins), axis);
    return a.operand == 0 ? select(stays, share, 0) : ifLands(select(wins, forUpdates(share), 0));
  }
  case Combine::Product: {
    // Each factor gets the product of the others, which the count of zeros tells without dividing
    // by 0.
    auto nonZero = [](const Tensor &x) { return select(equal(x, 0), 1, x); };
    Tensor zeros = scatter(Combine::Sum, asNumber(equal(input, 0)), indices,
                           asNumber(equal(updates, 0)), axis);
    Tensor rest = a.dy * scatter(Combine::Product, nonZero(input), indices, nonZero(updates), axis);
    auto others = [&](const Tensor &count, const Tensor &all) {
      return select(equal(count, asNumber(equal(a.x(), 0))), all / nonZero(a.x()), 0);
    };
    return a.operand == 0 ? others(zeros, rest)
                          : ifLands(others(forUpdates(zeros), forUpdates(rest)));
  }
  }
  llvm_unreachable("all ways to combine are handled");
}

void addMovementDerivatives(Derivatives &rules) {
  rules.add<TransposeOp>(
      [](A a) { return transpose(a.dy, invertPermutation(a.as<TransposeOp>().getPermutation())); });
  rules.add<BroadcastOp>(unbroadcast);
  rules.add<SliceOp>(unslice);
  rules.add<PadOp>(unpad);
  rules.add<ConcatOp>(unconcat);
  rules.add<GatherOp>([](A a) {
    int64_t axis = a.as<GatherOp>().getAxis();
    return scatter(Combine::Sum, zerosLike(a.x()), clamp(a.input(1), 0, a.x().size(axis) - 1), a.dy,
                   axis);
  });
  rules.add<ScatterOp>(unscatter);
  rules.add<UnfoldOp>([](A a) {
    auto op = a.as<UnfoldOp>();
    return fold(a.dy, op.getWindow(), op.getStrides(), op.getDilations(), a.x().shape());
  });
  rules.add<FoldOp>([](A a) {
    auto op = a.as<FoldOp>();
    return unfold(a.dy, op.getWindow(), op.getStrides(), op.getDilations());
  });
}

} // namespace doppio
