#ifndef DOPPIO_FRONTEND_ONNX_COVERAGE_H
#define DOPPIO_FRONTEND_ONNX_COVERAGE_H

#include "frontend/onnx/Functions.h"

namespace doppio::frontend::onnx {

/// Throws an error that lists every operator without a definition that `schedule` may reach. If all
/// of them are in subgraphs, it does not: a branch may turn out never to be taken.
void requireSupported(const Schedule &schedule, const Functions &functions);

} // namespace doppio::frontend::onnx

#endif
