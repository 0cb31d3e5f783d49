#ifndef DOPPIO_FRONTEND_CAFFE2_WIRENET_H
#define DOPPIO_FRONTEND_CAFFE2_WIRENET_H

#include "frontend/caffe2/Net.h"
#include "frontend/caffe2/Wire.pb.h"

namespace doppio::frontend::caffe2 {

/// Moves the contents out of `from`, which lies within `depth` other nets.
Net takeNet(wire::Net &from, Warn warn, int depth = 0);

} // namespace doppio::frontend::caffe2

#endif
