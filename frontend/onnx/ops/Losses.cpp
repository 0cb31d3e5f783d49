#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

/// `logProbabilities` is `[N, C, D...]`, and the labels are `[N, D...]`.
static Tensor negativeLogLikelihood(Node &node, const Tensor &logProbabilities) {
  Tensor x = widenHalf(logProbabilities), labels = node.input(1, "labels");
  Tensor classWeights = node.optionalInput(2, "weights");
  Builder &builder = node.builder();
  Size classes = x.size(1);
  Shape shape = x.shape();
  shape.erase(shape.begin() + 1);
  labels = expectShape(labels, shape, "the labels must have the shape " + toString(shape));

  Tensor counts = builder.full(shape, 1, Element::Bool);
  if (node.has("ignore_index")) {
    counts = notEqual(convert(labels, Element::I64), node.getInt("ignore_index"));
    labels = select(counts, labels, 0);
  }
  labels = checkIndices(labels, classes);
  Tensor loss = -squeeze(gatherElements(x, unsqueeze(labels, 1), 1), 1);
  // Selecting, unlike multiplying by 0, also removes an infinite loss.
  loss = select(counts, loss, 0);
  Tensor weights = convert(counts, x.element());
  if (classWeights) {
    classWeights = expectShape(classWeights, classes, "there must be a weight for each class");
    weights = select(counts, gather(widenHalf(classWeights), labels, 0), 0);
    loss = loss * weights;
  }

  llvm::StringRef reduction = node.getChoice("reduction", {"mean", "sum", "none"});
  if (reduction != "none")
    loss = reduceAll(Combine::Sum, loss);
  if (reduction == "mean")
    loss = loss / reduceAll(Combine::Sum, weights);
  return convert(loss, logProbabilities.element());
}

void addLosses(Operators &ops) {
  ops.add("NegativeLogLikelihoodLoss",
          [](Node &node) { return negativeLogLikelihood(node, node.input(0)); });
  ops.add("SoftmaxCrossEntropyLoss", [](Node &node) -> Results {
    Tensor logProbabilities = logSoftmax(node.input(0, "scores"), 1);
    return {negativeLogLikelihood(node, logProbabilities), logProbabilities};
  });
}

} // namespace doppio::frontend::onnx
