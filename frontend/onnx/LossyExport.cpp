#include "frontend/onnx/LossyExport.h"

#include "frontend/onnx/Names.h"
#include "frontend/onnx/WeightUses.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

namespace {

struct Signs {
  void visit(const Schedule &schedule);
  void noteWeight(const proto::Node &node, StringRef name, const proto::Tensor &weight);
  bool isInferenceDropout(const proto::Node &node) const;

  const Scope &scope;
  /// Those that are trained.
  llvm::StringMap<const proto::Tensor *> weights;
  llvm::StringMap<const proto::Node *> firstReaders;
  llvm::SetVector<StringRef> folded, renamed, merged, frozenNorms, idleDropouts;
};

} // namespace

/// Whether the exporter made the name up: `onnx::MatMul_12`, `val_3` or `21`.
static bool isGenerated(StringRef name) {
  if (name.starts_with("onnx::"))
    return true;
  name.consume_front("val_");
  return !name.empty() && llvm::all_of(name, llvm::isDigit);
}

static bool wasTracedFrom(const proto::Node &node, StringRef call) {
  llvm::SmallVector<StringRef> scopes = recordedScopes(node);
  return !scopes.empty() && scopes.back().contains(call);
}

static bool holdsBatchNorm(const proto::Node &conv) {
  if (conv.input_size() < 3)
    return false;
  // The dynamo exporter names the bias that it has to add after one of the other inputs.
  const std::string &bias = conv.input(2);
  return StringRef(conv.input(1)).starts_with("onnx::Conv") || bias == conv.input(0) + "_bias" ||
         bias == conv.input(1) + "_bias" || wasTracedFrom(conv, "batch_norm");
}

static bool isInferenceNorm(const proto::Node &norm) {
  return norm.output_size() == 1 &&
         llvm::none_of(norm.attribute(), [](const proto::Attribute &attribute) {
           return attribute.name() == "training_mode" && attribute.i() != 0;
         });
}

bool Signs::isInferenceDropout(const proto::Node &node) const {
  if (node.op_type() != "Dropout")
    return node.op_type() == "Identity" && wasTracedFrom(node, "dropout");
  if (node.input_size() < 3 || node.input(2).empty())
    return true;
  const Tensor *training = scope.findTensor(node.input(2));
  return training && tryEvaluateSizes(*training) == Shape{0};
}

void Signs::noteWeight(const proto::Node &node, StringRef name, const proto::Tensor &weight) {
  bool multiplies = llvm::is_contained<StringRef>(
      {"MatMul", "Gemm", "Einsum", "RNN", "GRU", "LSTM"}, node.op_type());
  if (multiplies && weight.dims_size() > 1 && isGenerated(name))
    renamed.insert(name);

  // A module that is called twice shares its weights too, but then both nodes are in that module.
  const proto::Node &first = *firstReaders.try_emplace(name, &node).first->second;
  bool isDynamo = StringRef(node.name()).starts_with("node_");
  bool sameModule = !moduleOf(node).empty() && moduleOf(node) == moduleOf(first);
  bool shared = llvm::count(node.input(), name) > 1 || (&first != &node && !sameModule);
  if (isDynamo && shared && weight.dims_size() == 1 && !isGenerated(name))
    merged.insert(name);
}

void Signs::visit(const Schedule &schedule) {
  for (const proto::Node *node : schedule.nodes) {
    if (StringRef(node->op_type()).starts_with("Conv") && holdsBatchNorm(*node) &&
        (weights.contains(node->input(1)) || weights.contains(node->input(2))))
      folded.insert(nodeName(*node));
    if (node->op_type() == "BatchNormalization" && isInferenceNorm(*node))
      frozenNorms.insert(nodeName(*node));
    if (isInferenceDropout(*node))
      idleDropouts.insert(nodeName(*node));
    for (StringRef name : node->input())
      if (const proto::Tensor *weight = weights.lookup(name))
        noteWeight(*node, name, *weight);
    for (const proto::Attribute &attribute : node->attribute())
      if (attribute.has_g())
        visit(Schedule::of(attribute.g()));
  }
}

std::vector<std::string> describeLossyExport(const proto::Graph &graph, const Schedule &schedule,
                                             const Scope &scope,
                                             llvm::function_ref<bool(mlir::Value)> isTrained) {
  Signs signs{scope};
  for (const proto::Tensor &tensor : graph.initializer())
    if (const Tensor *value = scope.findTensor(tensor.name());
        value && isFloat(value->element()) && isTrained(value->value()))
      signs.weights[tensor.name()] = &tensor;
  signs.visit(schedule);

  std::vector<std::string> warnings;
  auto report = [&](const llvm::SetVector<StringRef> &names, const char *format) {
    if (names.empty())
      return;
    std::string some = "'" + names.front().str() + "'";
    if (names.size() > 1)
      some += llvm::formatv(" and {0} more", names.size() - 1);
    warnings.push_back(llvm::formatv(format, some));
  };
  report(signs.folded, "the exporter has folded batch norm into convolutions ({0}), which are "
                       "trained without it");
  report(signs.renamed, "the exporter has renamed matrices ({0}), and may have transposed them, so "
                        "a checkpoint will not fit the original model");
  report(signs.merged, "the exporter seems to have merged weights that were equal ({0}), which "
                       "are trained as one");
  report(signs.frozenNorms, "batch norm was exported in inference mode ({0}), so its statistics "
                            "stay frozen");
  report(signs.idleDropouts, "dropout was exported in inference mode ({0}), so it drops nothing");
  if (!warnings.empty())
    warnings.back() += "\n  to keep everything, call model.train(), and give torch.onnx.export"
                       "\n    dynamo=False, do_constant_folding=False, "
                       "training=torch.onnx.TrainingMode.TRAINING"
                       "\n  or optimize=False, which may leave batch norm in inference mode";
  return warnings;
}

} // namespace doppio::frontend::onnx
