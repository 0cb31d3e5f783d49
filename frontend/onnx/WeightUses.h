// What a node tells of the weights that it reads.

#ifndef DOPPIO_FRONTEND_ONNX_WEIGHTUSES_H
#define DOPPIO_FRONTEND_ONNX_WEIGHTUSES_H

#include "frontend/onnx/Scope.h"

namespace doppio::frontend::onnx {

/// The modules around a node as PyTorch's dynamo exporter records them, and last the traced call.
llvm::SmallVector<llvm::StringRef> recordedScopes(const proto::Node &node);
/// The module that a node belongs to, as in "layer1.0.conv1". It may be empty.
std::string moduleOf(const proto::Node &node);

/// Gives the node's weights its module as a scope, and marks those that are not for training.
void noteWeightUses(const proto::Node &node, const Scope &scope);

} // namespace doppio::frontend::onnx

#endif
