#ifndef DOPPIO_FRONTEND_CAFFE2_OPS_REDUCTIONS_H
#define DOPPIO_FRONTEND_CAFFE2_OPS_REDUCTIONS_H

#include "frontend/caffe2/Node.h"

namespace doppio::frontend::caffe2 {

/// The place between the axes of `x` that a reduction of its `front` or back takes, and the others.
int64_t readReducedEnd(Node &node, const Tensor &x, bool front);

} // namespace doppio::frontend::caffe2

#endif
