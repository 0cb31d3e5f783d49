// Attention whose scores and probabilities pass through graphs of the model's own.

#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Heads.h"

namespace doppio::frontend::onnx {

static Tensor modify(Node &node, llvm::StringRef graph, const Tensor &x) {
  if (!node.has(graph))
    return x;
  Results results = node.importGraph(graph, Value(x));
  std::string what = llvm::formatv("the result of '{0}'", graph);
  if (results.size() != 1 || results.front().tensor(what).element() != x.element())
    fail("{0} must be one tensor of type {1}", what, x.element());
  return expectShape(results.front().tensor(what), x.shape(), what + " must keep its shape");
}

static Tensor importFlexAttention(Node &node) {
  Tensor q = node.input(0, "queries"), k = node.input(1, "keys"), v = node.input(2, "values");
  Tensor scores = attentionScores(node, q, k, /*zeroIsNone=*/false);
  Element wide = scores.element();
  scores = convert(scores, node.getElement("softmax_precision", wide));
  Tensor weights = modify(node, "prob_mod", softmax(modify(node, "score_mod", scores), 3));
  return weighValues(convert(weights, wide), v);
}

void addFlexAttention(Operators &ops) {
  ops.add("ai.onnx.preview.FlexAttention", importFlexAttention);
}

} // namespace doppio::frontend::onnx
