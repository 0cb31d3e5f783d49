#include "frontend/onnx/ops/ControlFlow.h"

#include "frontend/CustomOperator.h"
#include "frontend/onnx/Operators.h"
#include "ir/builder/Control.h"
#include "ir/builder/Settings.h"

namespace doppio::frontend::onnx {

std::optional<bool> knownTruth(const Tensor &condition) {
  std::optional<Shape> value = tryEvaluateUntrained(condition);
  if (!value || value->size() != 1 || !isStatic(*value))
    return std::nullopt;
  return value->front() != 0;
}

static Results importBranch(Node &node, llvm::StringRef name) {
  Results results = node.importGraph(name);
  if (std::ssize(results) != node.numOutputs())
    fail("it has {0} outputs, but its branch has {1}", node.numOutputs(), results.size());
  return results;
}

/// If the condition is known, only the branch that is taken is imported, so the two may differ in
/// their results' ranks.
static Results importIf(Node &node) {
  node.input(0, "condition");
  Tensor condition = node.optionalScalar(0, "condition");
  if (std::optional<bool> holds = knownTruth(condition)) {
    node.ignore(*holds ? "else_branch" : "then_branch");
    return importBranch(node, *holds ? "then_branch" : "else_branch");
  }
  auto side = [&](llvm::StringRef name) {
    Tensors wanted;
    for (auto [i, value] : llvm::enumerate(importBranch(node, name)))
      if (node.wants(static_cast<int>(i)))
        wanted.push_back(value.tensor("the result of a branch that is chosen at run time"));
    return wanted;
  };
  Tensors chosen, first;
  auto otherwise = [&] {
    Tensors second = side("else_branch");
    for (auto [a, b] : llvm::zip(first, second))
      if (a.rank() != b.rank() && tryEvaluateSizes(condition))
        fail("one branch gives {0}, and the other {1}; fix the sizes that choose between them with "
             "--input",
             a.spec(), b.spec());
    return second;
  };
  chosen = branch(condition, [&] { return first = side("then_branch"); }, otherwise);

  Results results;
  const Tensor *next = chosen.begin();
  for (int i = 0; i < node.numOutputs(); ++i)
    results.push_back(node.wants(i) ? *next++ : Tensor());
  return results;
}

static Results importCall(Node &node) {
  Results results;
  llvm::append_range(results, customOperator(node.builder(), node.getString("name"),
                                             node.numInputs() ? node.inputs() : Tensors(),
                                             node.numOutputs(), node.getStrings("result_types")));
  return results;
}

void addControlFlow(Operators &ops) {
  ops.add("ai.doppio.Call", importCall)
      .refusesGradient()
      .limits("It is doppio's own, and the application computes it.");
  ops.add("If", importIf).limits("Branches chosen at run time give tensors, of equal ranks.");
  ops.add("Loop", importLoop)
      .limits("Beyond 256 turns, or with an unknown number, a carried tensor keeps its rank and a "
              "carried sequence is only appended to.");
  ops.add("Scan", importScan);
}

} // namespace doppio::frontend::onnx
