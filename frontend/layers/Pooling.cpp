#include "frontend/layers/Layers.h"
#include "frontend/layers/Windows.h"

namespace doppio::frontend {

/// `spatial`, behind as many copies of `leading` as give it an entry for each axis of `x`.
template <typename List>
static List forAllAxes(const Tensor &x, const List &spatial, int64_t leading) {
  List all(x.rank() - spatial.size(), leading);
  all.append(spatial);
  return all;
}

/// The padding at the end with which rounding down gives the windows that `window` asks for.
static Shape paddingAfter(const Tensor &x, const Window &window) {
  checkWindow(window, x);
  Shape after = window.after;
  if (!window.roundUp)
    return after;
  for (int64_t i = 0; i < x.rank() - 2; ++i) {
    Size end = window.before[i] + x.size(i + 2), extent = extentOf(window, i);
    int64_t stride = window.strides[i];
    // Rounding up admits starts below `end + slack + stride`. The last is dropped at or past `end`.
    Size slack = after[i] - extent;
    Size count = ceilDiv(end + min(slack + stride, max(slack, 0)), stride);
    after[i] = (count - 1) * stride + extent - end;
  }
  return after;
}

static Tensor padLastAxes(const Tensor &x, const Shape &before, const Shape &after,
                          const Operand &fill) {
  return pad(x, forAllAxes(x, before, 0), forAllAxes(x, after, 0), fill);
}

static Tensor poolLastAxes(Combine combine, const Tensor &x, const Window &window) {
  return pool(combine, x, forAllAxes(x, window.size, 1), forAllAxes(x, window.strides, 1),
              forAllAxes(x, window.dilations, 1));
}

Tensor poolWindows(Combine combine, const Tensor &x, const Window &window) {
  Tensor identity = x.builder().constant(identityOf(combine, x.element()));
  return poolLastAxes(combine, padLastAxes(x, window.before, paddingAfter(x, window), identity),
                      window);
}

Tensor averageWindows(const Tensor &input, const Window &window, bool countPadding) {
  Tensor x = widenHalf(input);
  Tensor sums = poolWindows(Combine::Sum, x, window);

  // The part of each axis that counts, and what the windows cover on both sides of it.
  Shape counted, before = window.before, after = paddingAfter(x, window);
  bool allCount = true;
  for (int64_t i = 0; i < x.rank() - 2; ++i) {
    counted.push_back(x.size(i + 2));
    if (countPadding) {
      counted[i] += window.before[i] + window.after[i];
      before[i] = 0;
      after[i] = after[i] - window.after[i];
    }
    allCount &= before[i] == 0 && provablyNonNegative(-after[i]);
  }
  if (allCount)
    return convert(sums / product(toShape(window.size)), input.element());
  Tensor mask = padLastAxes(x.builder().full(counted, 1, x.element()), before, after, 0);
  return convert(sums / poolLastAxes(Combine::Sum, mask, window), input.element());
}

Tensor unfoldWindows(const Tensor &x, const Window &window, const Operand &fill) {
  Builder &builder = x.builder();
  Tensor y = padLastAxes(x, window.before, paddingAfter(x, window), fill);
  for (int64_t i = 0; i < x.rank() - 2; ++i) {
    Size room = y.size(i + 2) - extentOf(window, i);
    builder.require(Predicate::Ge, room, 0, "the input is smaller than the window");
    Tensor starts = builder.iota(floorDiv(room, window.strides[i]) + 1) * window.strides[i];
    Tensor taps = builder.iota(window.size[i]) * window.dilations[i];
    y = moveAxis(gather(y, unsqueeze(starts, 1) + taps, i + 2), i + 3, -1);
  }
  return y;
}

} // namespace doppio::frontend
