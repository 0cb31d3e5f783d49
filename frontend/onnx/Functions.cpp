#include "frontend/onnx/Functions.h"

#include "frontend/onnx/Names.h"
#include "ir/Allowance.h"
#include "ir/Error.h"
#include "ir/Limits.h"

namespace doppio::frontend::onnx {

Functions::Functions(const proto::Model &model)
    : modelBytes(static_cast<int64_t>(model.ByteSizeLong())) {
  for (const proto::Function &function : model.functions()) {
    std::string name = operatorName(function.domain(), function.name(), function.overload());
    if (!byName.try_emplace(name, &function).second)
      fail("two functions are named '{0}'", name);
  }
  Extents known;
  measure(model.graph().node(), 0, known);
}

const proto::Function *Functions::find(const proto::Node &node) const {
  return byName.lookup(operatorName(node));
}

static void checkDepth(int64_t depth) {
  if (depth > kMaxNesting)
    fail("functions and subgraphs are nested more than {0} deep", kMaxNesting);
}

Functions::Extent Functions::measure(const Nodes &nodes, int64_t depth, Extents &known) const {
  checkDepth(depth);
  Extent total{nodes.size(), 0};
  auto include = [&](const Extent &inner, llvm::StringRef prefix) {
    total = {total.nodes + inner.nodes, std::max(total.depth, inner.depth + 1),
             total.nameBytes + inner.nameBytes + inner.nodes * prefix.size()};
    checkDepth(depth + total.depth);
    Allowance(modelBytes)
        .spendOperations(static_cast<double>(total.nodes) +
                         Allowance::operationsFor(total.nameBytes));
  };
  for (const proto::Node &node : nodes) {
    total.nameBytes += nodeName(node).size() + node.op_type().size() + node.domain().size();
    for (const proto::Attribute &attribute : node.attribute())
      if (attribute.has_g())
        include(measure(attribute.g().node(), depth + 1, known), "");
    const proto::Function *function = find(node);
    if (!function)
      continue;
    if (known.try_emplace(function).second) {
      Extent extent = measure(function->node(), depth + 1, known);
      known[function] = extent;
    }
    std::optional<Extent> extent = known.lookup(function);
    if (!extent)
      fail("the function '{0}' is recursive", operatorName(node));
    include(*extent, nodeName(node));
  }
  return total;
}

} // namespace doppio::frontend::onnx
