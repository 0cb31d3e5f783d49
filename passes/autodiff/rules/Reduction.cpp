#include "passes/Standardized.h"
#include "passes/autodiff/rules/Derivatives.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

using A = const Adjoint &;

/// The elements that give the extreme `y`. If that is NaN, they are the NaNs.
static Tensor attains(const Tensor &x, const Tensor &y) { return equal(x, y) | notEqual(x, x); }

/// For each element, the product of the others along `axes`. Up to two zeros are set apart, which
/// keeps the second derivative right too.
static Tensor productOfOthers(const Tensor &x, ArrayRef<int64_t> axes) {
  Tensor isZero = equal(x, 0), nonZero = select(isZero, 1, x), zero = select(isZero, x, 0);
  Tensor ownZeros = convert(isZero, Element::I32), otherZeros = sum(ownZeros, axes) - ownZeros;
  Tensor rest = reduce(Combine::Product, nonZero, axes) / nonZero;
  return select(equal(otherZeros, 0), rest,
                select(equal(otherZeros, 1), rest * (sum(zero, axes) - zero), 0));
}

static Tensor unreduce(A a) {
  auto op = a.as<ReduceOp>();
  if (op.getCombine() == Combine::Sum)
    return broadcastTo(a.dy, a.x().shape());
  if (op.getCombine() == Combine::Product)
    return a.dy * productOfOthers(a.x(), op.getAxes());
  // Ties share the gradient.
  Tensor wins = attains(a.x(), a.y());
  return select(wins,
                a.dy / convert(sum(convert(wins, Element::I32), op.getAxes()), a.dy.element()), 0);
}

static Tensor uncumulate(A a) {
  auto op = a.as<CumulateOp>();
  int64_t axis = op.getAxis();
  Tensor x = a.x();
  auto sumOfLater = [&](const Tensor &v) {
    return reverse(cumulate(Combine::Sum, reverse(v, axis), axis), axis);
  };
  if (op.getCombine() == Combine::Sum)
    return sumOfLater(a.dy);
  if (op.getCombine() == Combine::Product) {
    // dx_i is the sum over j >= i of dy_j y_j / x_i. Of the zeros, only the first has an effect.
    Tensor isZero = equal(x, 0), nonZero = select(isZero, 1, x);
    Tensor hasOneZero = equal(cumulate(Combine::Sum, convert(isZero, Element::I32), axis), 1);
    Tensor withoutZero = select(hasOneZero, cumulate(Combine::Product, nonZero, axis), 0);
    return select(isZero, sumOfLater(a.dy * withoutZero), sumOfLater(a.dy * a.y()) / nonZero);
  }
  // Each gradient goes to the latest element that attains the extreme.
  Tensor offsets = reshape(a.builder().iota(x.numElements()), x.shape());
  Tensor sources = cumulate(Combine::Max, select(attains(x, a.y()), offsets, 0), axis);
  return scatter(Combine::Sum, a.builder().full(x.numElements(), 0, x.element()), sources, a.dy, 0);
}

static Tensor unpool(A a) {
  auto op = a.as<PoolOp>();
  // Each windowed axis becomes two: the window, and the tap within it.
  Shape taps, windows, flat;
  Ints tapAxes;
  for (auto [size, window] : llvm::zip(a.dy.shape(), op.getWindow())) {
    flat.push_back(size * window);
    taps.push_back(size);
    windows.push_back(size);
    if (window > 1) {
      tapAxes.push_back(std::ssize(taps));
      taps.push_back(window);
      windows.push_back(1);
    }
  }
  Tensor dy = reshape(a.dy, windows), spread = broadcastTo(dy, taps);
  if (op.getCombine() != Combine::Sum) {
    Tensor x = reshape(unfold(a.x(), op.getWindow(), op.getStrides(), op.getDilations()), taps);
    if (op.getCombine() == Combine::Product) {
      spread = dy * productOfOthers(x, tapAxes);
    } else {
      // The first tap that attains the extreme gets the gradient.
      Shape tapShape(taps.size(), 1);
      for (int64_t axis : tapAxes)
        tapShape[axis] = taps[axis];
      Tensor tap = reshape(convert(a.builder().iota(product(tapShape)), Element::I32), tapShape);
      Tensor first = reduce(Combine::Min,
                            select(attains(x, reshape(a.y(), windows)), tap, INT32_MAX), tapAxes);
      spread = select(equal(tap, first), dy, 0);
    }
  }
  return fold(reshape(spread, flat), op.getWindow(), op.getStrides(), op.getDilations(),
              a.x().shape());
}

static Tensor unsoftmax(A a) {
  auto op = a.as<SoftmaxOp>();
  if (op.getLog())
    return a.dy - exp(a.y()) * sum(a.dy, op.getAxis());
  return a.y() * (a.dy - sum(a.dy * a.y(), op.getAxis()));
}

/// dx = (dy - mean dy - y mean(dy y)) / deviation, with no mean dy for RMS.
static Tensor unnormalize(A a) {
  auto op = a.as<NormalizeOp>();
  ArrayRef<int64_t> axes = op.getAxes();
  auto [y, scale] = Standardized(op, a.builder());
  Tensor dy = widened(a.dy);
  Tensor shifted = op.getRms() ? dy : dy - mean(dy, axes), slope = mean(dy * y, axes);
  return convert((shifted - y * slope) * scale, a.dy.element());
}

void addReductionDerivatives(Derivatives &rules) {
  rules.add<ReduceOp>(unreduce);
  rules.add<CumulateOp>(uncumulate);
  rules.add<PoolOp>(unpool);
  rules.add<SoftmaxOp>(unsoftmax);
  rules.add<NormalizeOp>(unnormalize);
}

} // namespace doppio
