// Pooling over windows, or over the whole image.

#include "frontend/caffe2/Geometry.h"
#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"
#include "frontend/layers/Norms.h"

namespace doppio::frontend::caffe2 {

static Window readPoolingWindow(Node &node, const Tensor &x) {
  std::optional<Ints> size = readPerAxis(node, "kernel", x.rank() - 2, 1);
  if (!size)
    fail("the argument 'kernel' is missing");
  Window window = readWindow(node, *size);
  if (*llvm::max_element(window.dilations) > 1)
    fail("the argument 'dilation' is not supported: Caffe2 does not dilate pooling windows");
  for (auto [extent, before, after] : llvm::zip_equal(*size, window.before, window.after))
    if (std::max(before.value(), after.value()) >= extent)
      fail("the padding must be smaller than the kernel, {0}", toString(toShape(*size)));
  fitWindow(node, window, x);
  return window;
}

static Tensor combineWindows(Node &node, Combine combine, const Tensor &x) {
  if (node.flag("global_pooling"))
    return reduce(combine, x, axisRange(2, x.rank()));
  return poolWindows(combine, x, readPoolingWindow(node, x));
}

static Tensor maxPool(Node &node) {
  return toNodeOrder(node,
                     combineWindows(node, Combine::Max, toChannelsFirst(node, node.floatInput(0))));
}

/// Unlike a derivative, it gives the whole gradient to every element that ties for a maximum.
static Tensor maxPoolGradient(Node &node) {
  Tensor x = toChannelsFirst(node, node.floatInput(0));
  Shape pooled = combineWindows(node, Combine::Max, x).shape();
  auto readPooled = [&](int64_t input) {
    return expectShape(toChannelsFirst(node, node.input(input)), pooled,
                       "the output and its gradient must have the shape that pooling gives");
  };
  Tensor y = readPooled(1), dy = readPooled(2);
  if (node.flag("global_pooling"))
    return toNodeOrder(node, select(equal(x, y), dy, 0));

  Window window = readPoolingWindow(node, x);
  Ints size{1, 1}, strides{1, 1}, ones(x.rank(), 1);
  size.append(window.size);
  strides.append(window.strides);
  Shape before = join({{0, 0}, window.before}), after;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    after.push_back((pooled[axis] - 1) * strides[axis] + size[axis] - before[axis] - x.size(axis));
  Tensor padded = pad(x, before, after), windows = unfold(padded, size, strides, ones);
  auto spread = [&](const Tensor &each) {
    return reshape(repeatElements(each, size), windows.shape());
  };
  Tensor dx =
      fold(select(equal(windows, spread(y)), spread(dy), 0), size, strides, ones, padded.shape());
  for (Size &margin : llvm::concat<Size>(before, after))
    margin = -margin;
  return toNodeOrder(node, reshape(pad(dx, before, after), x.shape()));
}

static Tensor averagePool(Node &node) {
  Tensor x = toChannelsFirst(node, node.floatInput(0));
  if (node.flag("global_pooling"))
    return toNodeOrder(node, mean(x, axisRange(2, x.rank())));
  Window window = readPoolingWindow(node, x);
  // Caffe2 also counts what rounding up adds beyond the padding.
  if (node.flag("count_include_pad"))
    return toNodeOrder(node, poolWindows(Combine::Sum, x, window) / product(toShape(window.size)));
  return toNodeOrder(node, averageWindows(x, window, /*countPadding=*/false));
}

static Tensor lpPool(Node &node) {
  double p = node.real("p", 2);
  Tensor x = toChannelsFirst(node, node.floatInput(0));
  Tensor total = combineWindows(node, Combine::Sum, p == 2 ? x * x : pow(abs(x), p));
  return toNodeOrder(node, normOfPowers(total, p));
}

void addPooling(Registry &ops) {
  for (llvm::StringRef suffix : {"", "1D", "2D", "3D"}) {
    ops.add("MaxPool" + suffix, maxPool).limits("No dilation.");
    ops.add("MaxPool" + suffix + "Gradient", "input output gradient", maxPoolGradient);
    ops.add("AveragePool" + suffix, averagePool).limits("No dilation.");
  }
  ops.add("LpPool", lpPool).limits("No dilation.");
}

} // namespace doppio::frontend::caffe2
