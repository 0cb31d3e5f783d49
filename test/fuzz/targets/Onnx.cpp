// The ONNX importer.

#include "test/fuzz/Mutator.h"
#include "test/fuzz/Request.h"

namespace doppio::fuzz {

namespace onnx = frontend::onnx::proto;

const char *const kCaseType = "doppio.fuzz.proto.OnnxCase";

/// The values go to the field that the type reads, so that the type can vary too.
static void fitTensor(onnx::Tensor &tensor) {
  enum : uint8_t { F32 = 1, I64 = 7, F64 = 11, U32, U64, U4 = 21, I4, U2 = 25, I2 };
  int type = tensor.data_type();
  auto fit = [&](auto &values) {
    if (values.empty())
      values.Add(tensor.int64_data().begin(), tensor.int64_data().end());
    fitValues(values, tensor.dims(),
              type == U4 || type == I4   ? 2
              : type == U2 || type == I2 ? 4
                                         : 1);
  };
  if (type == F32)
    fit(*tensor.mutable_float_data());
  else if (type == F64)
    fit(*tensor.mutable_double_data());
  else if (type == U32 || type == U64)
    fit(*tensor.mutable_uint64_data());
  else if (type == I64)
    fit(*tensor.mutable_int64_data());
  else
    fit(*tensor.mutable_int32_data());
}

static void fitGraph(onnx::Graph &graph);

static void fitNodes(google::protobuf::RepeatedPtrField<onnx::Node> &nodes) {
  for (onnx::Node &node : nodes)
    for (onnx::Attribute &attribute : *node.mutable_attribute()) {
      if (attribute.has_t())
        fitTensor(*attribute.mutable_t());
      if (attribute.has_g())
        fitGraph(*attribute.mutable_g());
    }
}

static void fitGraph(onnx::Graph &graph) {
  for (onnx::Tensor &tensor : *graph.mutable_initializer())
    fitTensor(tensor);
  fitNodes(*graph.mutable_node());
}

/// Equal negative sizes become one symbol, as they do in the request's inputs.
static void nameSizes(onnx::ValueInfo &input) {
  if (!input.type().tensor().has_shape())
    return;
  for (auto &size : *input.mutable_type()->mutable_tensor()->mutable_shape()->mutable_dim())
    if (size.value() < -1 && !size.has_param())
      size.set_param("n" + std::to_string(~size.value()));
}

Refusal read(std::string_view input) {
  proto::OnnxCase given;
  if (!given.ParseFromArray(input.data(), static_cast<int>(input.size())))
    return "this is not a case";
  onnx::Model &model = *given.mutable_model();
  if (model.has_graph() && !given.request().keeps_values()) {
    fitGraph(*model.mutable_graph());
    for (onnx::Function &function : *model.mutable_functions())
      fitNodes(*function.mutable_node());
    for (onnx::ValueInfo &value : *model.mutable_graph()->mutable_input())
      nameSizes(value);
  }
  writeFile("data", given.external_data());
  return importFiles(given.request(), model.SerializeAsString());
}

} // namespace doppio::fuzz
