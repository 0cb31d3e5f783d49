#ifndef DOPPIO_FRONTEND_ONNX_LOSSYEXPORT_H
#define DOPPIO_FRONTEND_ONNX_LOSSYEXPORT_H

#include "frontend/onnx/Scope.h"

#include <string>
#include <vector>

namespace doppio::frontend::onnx {

/// A warning for each sign that the exporter lost something that training needs, and then how to
/// keep it. `scope` holds the imported values of the main graph, whose schedule is given. What has
/// happened to a weight matters only if it `isTrained`.
std::vector<std::string> describeLossyExport(const proto::Graph &graph, const Schedule &schedule,
                                             const Scope &scope,
                                             llvm::function_ref<bool(mlir::Value)> isTrained);

} // namespace doppio::frontend::onnx

#endif
