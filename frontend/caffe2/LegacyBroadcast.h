#ifndef DOPPIO_FRONTEND_CAFFE2_LEGACYBROADCAST_H
#define DOPPIO_FRONTEND_CAFFE2_LEGACYBROADCAST_H

#include "frontend/caffe2/Node.h"

namespace doppio::frontend::caffe2 {

/// `b` with the rank of `a`, by the rule that `broadcast` = 1 selects: its axes lie against those
/// of `a` from the node's `axis` on, by default against the last ones. Each size is 1 or that of
/// `a`.
Tensor layAgainst(const Node &node, const Tensor &b, const Tensor &a);

} // namespace doppio::frontend::caffe2

#endif
