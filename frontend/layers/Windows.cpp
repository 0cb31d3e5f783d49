// The geometry of windows.

#include "frontend/layers/Windows.h"

#include "ir/Error.h"

namespace doppio::frontend {

static void checkCount(const Tensor &x, size_t count, llvm::StringRef what) {
  if (static_cast<int64_t>(count) != x.rank() - 2)
    fail("the input has {0} spatial axes, but there are {1} {2}", x.rank() - 2, count, what);
}

static void checkSteps(const Window &window, const Tensor &x) {
  if (x.rank() < 3)
    fail("the input needs a batch, a channel and a spatial axis, but has rank {0}", x.rank());
  auto check = [&](llvm::ArrayRef<int64_t> values, llvm::StringRef what) {
    checkCount(x, values.size(), what);
    if (llvm::any_of(values, [](int64_t value) { return value < 1 || value > Size::kMaxSymbol; }))
      fail("the {0} must be positive and below 2^31, but are {1}", what, toString(toShape(values)));
  };
  check(window.size, "kernel sizes");
  check(window.strides, "strides");
  check(window.dilations, "dilations");
}

void checkWindow(const Window &window, const Tensor &x) {
  checkSteps(window, x);
  checkCount(x, window.before.size(), "pads before it");
  checkCount(x, window.after.size(), "pads after it");
}

Size extentOf(const Window &window, int64_t spatialAxis) {
  return (Size(window.size[spatialAxis]) - 1) * window.dilations[spatialAxis] + 1;
}

void padToSame(Window &window, const Tensor &x, bool oddAtEnd) {
  checkSteps(window, x);
  window.before.clear();
  window.after.clear();
  for (int64_t i = 0; i < x.rank() - 2; ++i) {
    Size size = x.size(i + 2), extent = extentOf(window, i);
    int64_t stride = window.strides[i];
    Size total = (ceilDiv(size, stride) - 1) * stride + extent - size;
    if (extent.value() < stride)
      total = max(total, 0);
    window.before.push_back(oddAtEnd ? floorDiv(total, 2) : ceilDiv(total, 2));
    window.after.push_back(total - window.before.back());
  }
}

} // namespace doppio::frontend
