#include "frontend/onnx/Summarize.h"

#include "frontend/onnx/DataTypes.h"
#include "frontend/onnx/Functions.h"
#include "frontend/onnx/GraphInputs.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/Names.h"
#include "frontend/onnx/Operators.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

static void noteRefusal(Summary &summary, StringRef tensor, llvm::function_ref<void()> check) {
  try {
    check();
  } catch (const ModelError &error) {
    summary.unsupportedTensors[tensor.str()] = error.what();
  }
}

namespace {

struct GraphWalker {
  void visit(const proto::Graph &graph, const llvm::Twine &prefix);
  /// `prefix` has the calls of functions that lead to the nodes.
  void visit(const Nodes &nodes, const llvm::Twine &prefix);
  void addWeight(StringRef name, const proto::Tensor &tensor);

  const Functions &functions;
  Summary &summary;
  /// A function's weights are stored once, however often it is called.
  llvm::DenseSet<const proto::Tensor *> counted;
};

} // namespace

void GraphWalker::addWeight(StringRef name, const proto::Tensor &tensor) {
  if (!counted.insert(&tensor).second)
    return;
  summary.weights.add(Ints(tensor.dims().begin(), tensor.dims().end()),
                      bitsOfCode(tensor.data_type()));
  if (!narrowTypeOfCode(tensor.data_type()))
    noteRefusal(summary, name, [&] { elementOfCode(tensor.data_type()); });
}

void GraphWalker::visit(const proto::Graph &graph, const llvm::Twine &prefix) {
  for (const proto::Tensor &tensor : graph.initializer())
    addWeight(tensor.name(), tensor);
  for (const proto::SparseTensor &tensor : graph.sparse_initializer())
    addWeight(tensor.values().name(), tensor.values());
  visit(graph.node(), prefix);
}

/// Some exporters store weights in Constant nodes, where all store shapes, axes and scalars.
static bool holdsWeights(const proto::Tensor &constant) {
  return nameOfCode(constant.data_type()) != nameOf(Element::I64) &&
         llvm::any_of(constant.dims(), [](int64_t size) { return size > 1; });
}

void GraphWalker::visit(const Nodes &nodes, const llvm::Twine &prefix) {
  for (const proto::Node &node : nodes) {
    std::string name = operatorName(node);
    if (const proto::Function *function = functions.find(node)) {
      visit(function->node(), prefix + nodeName(node) + "/");
    } else {
      ++summary.operators[name];
      if (!Operators::all().find(name))
        summary.unsupportedNodes[name].push_back((prefix + nodeName(node)).str());
    }
    for (const proto::Attribute &attribute : node.attribute())
      if (attribute.has_g())
        visit(attribute.g(), prefix);
      else if (name == "Constant" && holdsWeights(attribute.t()))
        addWeight(nodeName(node), attribute.t());
  }
}

static void addInterface(const proto::Graph &graph, const ImportOptions &options,
                         Summary &summary) {
  InputTypes given(options);
  auto declared = [&](const proto::ValueInfo &value) {
    noteRefusal(summary, value.name(), [&] { requireTensorType(value.type()); });
    return declaredTensor(value);
  };
  for (const proto::ValueInfo *input : passedInputs(graph, given)) {
    Summary::Tensor tensor = declared(*input);
    // Where the model's own type is refused, the summary is to say so.
    if (!summary.unsupportedTensors.contains(input->name()))
      if (std::optional<TensorSpec> spec = givenType(*input, given))
        tensor = Summary::Tensor::of(input->name(), spec);
    summary.inputs.push_back(tensor);
  }
  requireValues(graph, llvm::to_vector_of<llvm::StringRef>(options.outputs), "return");
  for (const std::string &name : options.outputs)
    summary.results.push_back({name});
  if (options.outputs.empty())
    llvm::transform(graph.output(), std::back_inserter(summary.results), declared);
}

Summary summarize(std::unique_ptr<llvm::MemoryBuffer> file, const ImportOptions &options) {
  proto::Model model = parseModel(std::move(file));
  Summary summary{.format = Format::Onnx};
  summary.producer = StringRef(model.producer_name() + " " + model.producer_version()).trim();
  for (const proto::Opset &opset : model.opset_import())
    summary.opsets[opset.domain().empty() ? "ai.onnx" : opset.domain()] = opset.version();
  addInterface(model.graph(), options, summary);
  Functions functions(model);
  GraphWalker{functions, summary}.visit(model.graph(), "");
  return summary;
}

} // namespace doppio::frontend::onnx
