#include "frontend/caffe2/Geometry.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

Tensor toChannelsFirst(const Node &node, const Tensor &x) {
  if (x.rank() < 2)
    fail("a tensor of rank {0} has no axis of channels", x.rank());
  return moveAxis(x, node.channelAxis(), 1);
}

Tensor toNodeOrder(const Node &node, const Tensor &x) { return moveAxis(x, 1, node.channelAxis()); }

/// `suffixes` spell the single entries, for two spatial axes.
static std::optional<Ints> readList(const Node &node, StringRef name, ArrayRef<StringRef> suffixes,
                                    size_t length, int64_t least) {
  std::string plural = name.str() + "s";
  if (Ints list = node.integers(plural); !list.empty()) {
    if (list.size() != length)
      fail("the argument '{0}' needs {1} values for this input, but has {2}", plural, length,
           list.size());
    if (any_of(list, [&](int64_t value) { return value < least || value > INT32_MAX; }))
      fail("the argument '{0}' has a value out of range: {1}", plural, toString(toShape(list)));
    return list;
  }
  if (node.has(name))
    return Ints(length, node.count(name, least));

  auto entries = map_to_vector(suffixes, [&](StringRef end) { return (name + end).str(); });
  Ints list;
  for (StringRef entry : entries)
    if (node.has(entry))
      list.push_back(node.count(entry, least));
  if (list.size() < entries.size()) {
    if (!list.empty())
      node.warn("as in Caffe2, " + llvm::join(entries, ", ") + " are ignored unless all are given");
    return std::nullopt;
  }
  if (list.size() != length)
    fail("the argument '{0}' needs an input with two spatial axes", entries.front());
  return list;
}

std::optional<Ints> readPerAxis(const Node &node, StringRef name, int64_t axes, int64_t least) {
  return readList(node, name, {"_h", "_w"}, axes, least);
}

LegacyPad readLegacyPad(const Node &node) {
  int64_t value = node.count("legacy_pad", 0, 0);
  if (value > static_cast<int64_t>(LegacyPad::CaffePooling))
    node.refuse("legacy_pad");
  return static_cast<LegacyPad>(value);
}

Window readWindow(const Node &node, ArrayRef<int64_t> size) {
  int64_t axes = std::ssize(size);
  if (axes == 0)
    fail("the input has no spatial axis");
  Ints pads = readList(node, "pad", {"_t", "_l", "_b", "_r"}, 2 * axes, 0).value_or(Ints(2 * axes));
  LegacyPad legacy = readLegacyPad(node);
  if ((legacy == LegacyPad::Valid || legacy == LegacyPad::Same) && *max_element(pads) > 0)
    node.refuse("legacy_pad", "the padding is also given explicitly");
  return {.size = Ints(size),
          .strides = readPerAxis(node, "stride", axes, 1).value_or(Ints(axes, 1)),
          .dilations = readPerAxis(node, "dilation", axes, 1).value_or(Ints(axes, 1)),
          .before = toShape(ArrayRef(pads).take_front(axes)),
          .after = toShape(ArrayRef(pads).drop_front(axes))};
}

static void applySamePadding(const Node &node, Window &window, const Tensor &x) {
  for (auto [size, stride, dilation] : zip_equal(window.size, window.strides, window.dilations)) {
    if (dilation != 1)
      node.refuse("legacy_pad", "the window is dilated");
    // Here Caffe2 pads by a negative amount, which its own kernels treat in different ways.
    if (stride > size + 1)
      node.refuse("legacy_pad", "the stride exceeds the window by more than 1");
  }
  padToSame(window, x, /*oddAtEnd=*/true);
}

/// Caffe rounds the number of windows up, and pads both sides by the amount given for the first.
static void applyCaffeRounding(const Node &node, Window &window, const Tensor &x) {
  window.after = window.before;
  window.roundUp = true;
  for (auto [axis, size, stride] : enumerate(window.size, window.strides)) {
    Size extent = x.size(static_cast<int64_t>(axis) + 2);
    // Without padding, Caffe2 keeps even a last window that holds no element.
    if (window.before[axis] == 0 && stride > size)
      node.builder().require(Predicate::Lt, ceilDiv(extent - size, stride) * stride, extent,
                             "with 'legacy_pad' = 3, the last window lies outside the input");
  }
}

void fitWindow(const Node &node, Window &window, const Tensor &x) {
  if (readLegacyPad(node) == LegacyPad::Same)
    return applySamePadding(node, window, x);
  if (readLegacyPad(node) == LegacyPad::CaffePooling)
    return applyCaffeRounding(node, window, x);
  for (int64_t axis = 0; axis < x.rank() - 2; ++axis)
    node.builder().require(Predicate::Ge,
                           window.before[axis] + x.size(axis + 2) + window.after[axis],
                           extentOf(window, axis), "the padded input is smaller than the window");
}

} // namespace doppio::frontend::caffe2
