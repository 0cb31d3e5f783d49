#include "tools/doppio/inspect/DescribeModel.h"

#include "frontend/Refusals.h"
#include "frontend/Summary.h"
#include "ir/Error.h"
#include "tools/doppio/inspect/CountFlops.h"
#include "tools/driver/ImportOptions.h"
#include "tools/driver/Pipeline.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using doppio::frontend::Format;
using doppio::frontend::Refusals;
using doppio::frontend::Summary;
namespace json = llvm::json;

namespace doppio {

static std::string utf8(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static json::Value textOrNull(StringRef bytes) {
  return bytes.empty() ? json::Value(nullptr) : utf8(bytes);
}

static json::Value describeSize(const Size &size) {
  return size.isStatic() ? json::Value(size.value()) : utf8(size.str());
}

static json::Value describeTensor(const Summary::Tensor &tensor) {
  json::Value sizes = nullptr;
  if (tensor.sizes)
    sizes = json::Array(llvm::map_range(*tensor.sizes, [](const std::optional<Size> &size) {
      return size ? describeSize(*size) : nullptr;
    }));
  return json::Object{{"name", utf8(tensor.name)},
                      {"type", textOrNull(tensor.type())},
                      {"element", textOrNull(tensor.element)},
                      {"sizes", std::move(sizes)}};
}

static json::Array describeTensors(ArrayRef<Summary::Tensor> tensors) {
  return json::Array(llvm::map_range(tensors, describeTensor));
}

static json::Value describeFlops(const std::optional<FlopCount> &count) {
  if (!count)
    return nullptr;
  json::Object unknowns;
  for (const auto &[name, meaning] : count->unknowns)
    unknowns[name] = utf8(meaning);
  return json::Object{{"count", describeSize(count->total)},
                      {"is_upper_bound", count->isUpperBound},
                      {"unknowns", std::move(unknowns)}};
}

static json::Object describeUnsupported(const Summary &summary, const Refusals &refusals) {
  json::Array operators, tensors, refused;
  for (const auto &[name, nodes] : summary.unsupportedNodes)
    operators.push_back(
        json::Object{{"name", utf8(name)}, {"nodes", json::Array(llvm::map_range(nodes, utf8))}});
  for (const auto &[name, reason] : summary.unsupportedTensors)
    tensors.push_back(json::Object{{"name", utf8(name)}, {"reason", utf8(reason)}});
  for (const auto &[name, op, reason] : refusals.nodes)
    refused.push_back(
        json::Object{{"name", utf8(name)}, {"operator", utf8(op)}, {"reason", utf8(reason)}});
  return json::Object{{"operators", std::move(operators)},
                      {"tensors", std::move(tensors)},
                      {"nodes", std::move(refused)},
                      {"untried", refusals.untried}};
}

static json::Object describeNumbers(const std::map<std::string, int64_t> &numbers) {
  json::Object object;
  for (const auto &[name, number] : numbers)
    object[utf8(name)] = number;
  return object;
}

/// The types that the importer has inferred replace those that the file declares.
static void takeTypes(func::FuncOp entry, Summary &summary) {
  auto tensors = [](ArrayRef<Type> types, ArrayAttr attributes) {
    std::vector<Summary::Tensor> all;
    for (auto [index, type] : llvm::enumerate(types))
      all.push_back(Summary::Tensor::of(
          cast<DictionaryAttr>(attributes[index]).getAs<StringAttr>(net::kNameAttribute),
          TensorSpec::of(type)));
    return all;
  };
  summary.inputs = tensors(entry.getArgumentTypes(), entry.getArgAttrsAttr());
  summary.results = tensors(entry.getResultTypes(), entry.getResAttrsAttr());
}

static std::optional<FlopCount> importAndCount(const driver::PipelineOptions &options,
                                               Summary &summary) {
  driver::Pipeline pipeline(options);
  auto entry = [&] { return pipeline.module().lookupSymbol<func::FuncOp>("run"); };
  takeTypes(entry(), summary);
  // The stages fold weights, which is slow, so they run only for a model with gradients of its own.
  if (entry().walk([](net::GradOp) { return WalkResult::interrupt(); }).wasInterrupted())
    pipeline.runThrough("autodiff");
  return countFlops(entry());
}

/// Where it cannot even start, the import's own error says why.
static Refusals tryEachNode(const frontend::ImportOptions &source, const Summary &summary) {
  try {
    return frontend::findRefusals(source);
  } catch (const ModelError &) {
    Refusals refusals;
    for (const auto &[name, count] : summary.operators)
      refusals.untried += summary.unsupportedNodes.contains(name) ? 0 : count;
    return refusals;
  }
}

json::Object describeModel(const driver::PipelineOptions &options) {
  frontend::ImportOptions source = driver::importOptions(options);
  Summary summary = frontend::summarizeModel(source);
  std::optional<FlopCount> flops;
  std::string problem;
  Refusals refusals;
  try {
    flops = importAndCount(options, summary);
  } catch (const ModelError &error) {
    problem = error.what();
    refusals = tryEachNode(source, summary);
  }
  const Summary::Weights &weights = summary.weights;
  return json::Object{{"format", summary.format == Format::Onnx     ? "onnx"
                                 : summary.format == Format::Caffe2 ? "caffe2"
                                                                    : "caffe2-plan"},
                      {"producer", textOrNull(summary.producer)},
                      {"opsets", describeNumbers(summary.opsets)},
                      {"inputs", describeTensors(summary.inputs)},
                      {"results", describeTensors(summary.results)},
                      {"state", describeTensors(summary.state)},
                      {"operators", describeNumbers(summary.operators)},
                      {"weights", json::Object{{"count", weights.count},
                                               {"elements", weights.elements},
                                               {"bytes", weights.bytes},
                                               {"is_lower_bound", weights.isLowerBound}}},
                      {"flops", describeFlops(flops)},
                      {"unsupported", describeUnsupported(summary, refusals)},
                      {"problem", textOrNull(problem)}};
}

} // namespace doppio
