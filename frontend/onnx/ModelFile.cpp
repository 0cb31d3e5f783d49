#include "frontend/onnx/ModelFile.h"

#include "frontend/Protobuf.h"
#include "ir/Error.h"
#include "ir/Suggestion.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

proto::Model parseModel(std::unique_ptr<llvm::MemoryBuffer> file) {
  StringRef bytes = file->getBuffer();
  if (bytes.size() > INT32_MAX)
    fail("an ONNX file holds at most 2 GB; save the model with external data");
  proto::Model model;
  if (!parseMessage(bytes, model))
    fail("this is not a whole ONNX model: the file is truncated or damaged");
  if (!model.has_graph())
    fail("this is not a whole ONNX model: it has no graph");
  return model;
}

static std::vector<StringRef> valueNames(const proto::Graph &graph) {
  std::vector<StringRef> names;
  for (const proto::ValueInfo &input : graph.input())
    names.emplace_back(input.name());
  for (const proto::Tensor &tensor : graph.initializer())
    names.emplace_back(tensor.name());
  for (const proto::SparseTensor &tensor : graph.sparse_initializer())
    names.emplace_back(tensor.values().name());
  for (const proto::Node &node : graph.node())
    llvm::append_range(names, node.output());
  return names;
}

void requireValues(const proto::Graph &graph, llvm::ArrayRef<StringRef> wanted, StringRef purpose,
                   StringRef advice) {
  if (wanted.empty())
    return;
  std::vector<StringRef> names = valueNames(graph);
  llvm::DenseSet<StringRef> known(names.begin(), names.end());
  const StringRef *unknown =
      llvm::find_if(wanted, [&](StringRef name) { return name.empty() || !known.contains(name); });
  if (unknown == wanted.end())
    return;
  StringRef name = *unknown;
  auto node = llvm::find_if(graph.node(), [&](const proto::Node &each) {
    return !name.empty() && each.name() == name && each.output_size() > 0;
  });
  std::string hint = node == graph.node().end()
                         ? didYouMean(name, names)
                         : "; the node of that name makes '" + node->output(0) + "'";
  fail("the model has no value named '{0}' to {1}{2}", name, purpose, hint.empty() ? advice : hint);
}

} // namespace doppio::frontend::onnx
