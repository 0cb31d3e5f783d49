#ifndef DOPPIO_FRONTEND_CAFFE2_FILLSHAPE_H
#define DOPPIO_FRONTEND_CAFFE2_FILLSHAPE_H

#include "frontend/caffe2/Node.h"
#include "frontend/caffe2/Shapes.h"

namespace doppio::frontend::caffe2 {

/// The shape that a fill makes: its argument `shape`, or else that of its first input, or with
/// `input_as_shape` that input's values; then `extra_shape`.
inline Shape readFillShape(const Node &node) {
  for (llvm::StringRef name : {"shape", "extra_shape"})
    if (llvm::any_of(node.integers(name), [](int64_t size) { return size < 0; }))
      node.refuse(name, "it has a negative size");
  if (!node.hasInput(0))
    return toShape(node.integers("shape"));
  if (!node.integers("shape").empty())
    node.refuse("shape", "the input also gives the shape");
  return join({node.flag("input_as_shape") ? asCounts(node.integerInput(0), "the shape")
                                           : node.input(0).shape(),
               toShape(node.integers("extra_shape"))});
}

} // namespace doppio::frontend::caffe2

#endif
