#ifndef DOPPIO_FRONTEND_ONNX_GRAPHINPUTS_H
#define DOPPIO_FRONTEND_ONNX_GRAPHINPUTS_H

#include "frontend/InputTypes.h"
#include "frontend/Summary.h"
#include "frontend/onnx/Model.pb.h"
#include "frontend/onnx/SizeNames.h"

namespace doppio::frontend::onnx {

struct GraphInput {
  llvm::StringRef name;
  TensorSpec spec;
};

/// Throws unless a value of this type can be an input or a result.
void requireTensorType(const proto::Type &type);
Summary::Tensor declaredTensor(const proto::ValueInfo &value);
/// The type that the user gives to `input`, if any. Throws unless it narrows the declared one.
std::optional<TensorSpec> givenType(const proto::ValueInfo &input, const InputTypes &given);

/// The inputs that a caller passes. One with an initializer is among them only if `--input` names
/// it. Throws if that names no input.
std::vector<const proto::ValueInfo *> passedInputs(const proto::Graph &graph,
                                                   const InputTypes &given);
/// Those inputs, with the types that the file declares and `given` narrows.
std::vector<GraphInput> typeInputs(const proto::Graph &graph, const InputTypes &given,
                                   SizeNames &sizes);

} // namespace doppio::frontend::onnx

#endif
