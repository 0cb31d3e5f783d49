#ifndef DOPPIO_FRONTEND_CAFFE2_GEOMETRY_H
#define DOPPIO_FRONTEND_CAFFE2_GEOMETRY_H

#include "frontend/caffe2/Node.h"
#include "frontend/layers/Windows.h"

namespace doppio::frontend::caffe2 {

/// `x`, which is in the node's `order`, as `[N, C, S...]`; and back.
Tensor toChannelsFirst(const Node &node, const Tensor &x);
Tensor toNodeOrder(const Node &node, const Tensor &x);

/// A setting with a value for each spatial axis, each at least `least`. Caffe2 spells it in three
/// ways: for `name` "stride", as `strides`, as `stride`, or as `stride_h` and `stride_w`.
std::optional<Ints> readPerAxis(const Node &node, llvm::StringRef name, int64_t axes,
                                int64_t least);

/// The values of the argument `legacy_pad`.
enum class LegacyPad : uint8_t { None, Valid, Same, CaffePooling };
LegacyPad readLegacyPad(const Node &node);

/// The strides, the dilations and the explicit padding, around a window of the given size.
Window readWindow(const Node &node, llvm::ArrayRef<int64_t> size);

/// Sets the padding that `legacy_pad` asks for, and makes sure that the window fits `x`, which has
/// its channels first.
void fitWindow(const Node &node, Window &window, const Tensor &x);

} // namespace doppio::frontend::caffe2

#endif
