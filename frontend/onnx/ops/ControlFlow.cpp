#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

/// Only the branch that is taken is imported, so the two may differ in their results' ranks.
static Results importIf(Node &node) {
  node.input(0, "condition");
  std::optional<Shape> condition = tryEvaluateSizes(node.optionalScalar(0, "condition"));
  if (!condition)
    fail("a condition that depends on an input's values is not supported");
  if (!condition->front().isStatic())
    fail("a condition that depends on an input's sizes is not supported; fix them with --input");
  bool holds = condition->front() != 0;
  node.ignore(holds ? "else_branch" : "then_branch");
  Results results = node.importGraph(holds ? "then_branch" : "else_branch");
  if (std::ssize(results) != node.numOutputs())
    fail("it has {0} outputs, but its branch has {1}", node.numOutputs(), results.size());
  return results;
}

void addControlFlow(Operators &ops) { ops.add("If", importIf); }

} // namespace doppio::frontend::onnx
