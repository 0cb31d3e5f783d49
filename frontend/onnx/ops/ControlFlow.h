#ifndef DOPPIO_FRONTEND_ONNX_OPS_CONTROLFLOW_H
#define DOPPIO_FRONTEND_ONNX_OPS_CONTROLFLOW_H

#include "frontend/onnx/Node.h"

namespace doppio::frontend::onnx {

/// The truth of a condition, if it is the same in every call, however the weights are trained.
std::optional<bool> knownTruth(const Tensor &condition);

Results importLoop(Node &node);
Results importScan(Node &node);

} // namespace doppio::frontend::onnx

#endif
