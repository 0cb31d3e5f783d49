#include "frontend/caffe2/LegacyBroadcast.h"

namespace doppio::frontend::caffe2 {

static int64_t firstAxis(const Node &node, int64_t fallback) {
  if (llvm::StringRef letter = node.text("axis_str", ""); !letter.empty()) {
    size_t position = node.text("order", "NCHW").find(letter);
    if (letter.size() != 1 || position == llvm::StringRef::npos)
      node.refuse("axis_str", "it is not a letter of the order");
    return static_cast<int64_t>(position);
  }
  int64_t axis = node.count("axis", -1, -1);
  return axis == -1 ? fallback : axis;
}

Tensor layAgainst(const Node &node, const Tensor &b, const Tensor &a) {
  if (b.rank() > a.rank() && b.numElements() != 1)
    fail("with 'broadcast', the second input cannot have more axes than the first");
  int64_t first = firstAxis(node, a.rank() - b.rank());
  Shape shape(a.rank(), 1);
  for (int64_t axis = 0; axis < b.rank(); ++axis) {
    if (b.size(axis) == 1)
      continue;
    if (first + axis >= a.rank())
      fail("from axis {0} on, the first input has too few axes for the second", first);
    shape[first + axis] = a.size(first + axis);
    node.builder().require(Predicate::Eq, b.size(axis), a.size(first + axis),
                           "the second input does not match the first from axis " +
                               llvm::Twine(first) + " on");
  }
  return reshape(b, shape);
}

} // namespace doppio::frontend::caffe2
