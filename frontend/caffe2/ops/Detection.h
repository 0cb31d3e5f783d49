#ifndef DOPPIO_FRONTEND_CAFFE2_OPS_DETECTION_H
#define DOPPIO_FRONTEND_CAFFE2_OPS_DETECTION_H

#include "frontend/caffe2/Node.h"

namespace doppio::frontend::caffe2 {

/// Detectron counts the pixels at both ends of a box as inside it.
inline double readMargin(Node &node) { return node.flag("legacy_plus_one", true) ? 1 : 0; }

} // namespace doppio::frontend::caffe2

#endif
