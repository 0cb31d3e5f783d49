#include "frontend/onnx/Functions.h"

#include "frontend/onnx/Names.h"
#include "ir/Error.h"

namespace doppio::frontend::onnx {

static constexpr int64_t kMaxDepth = 100;
static constexpr int64_t kMaxNodes = 5'000'000;

Functions::Functions(const proto::Model &model) {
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
  if (depth > kMaxDepth)
    fail("functions and subgraphs are nested more than {0} deep", kMaxDepth);
}

Functions::Extent Functions::measure(const Nodes &nodes, int64_t depth, Extents &known) const {
  checkDepth(depth);
  Extent total{nodes.size(), 0};
  auto include = [&](const Extent &inner) {
    total = {total.nodes + inner.nodes, std::max(total.depth, inner.depth + 1)};
    checkDepth(depth + total.depth);
    if (total.nodes > kMaxNodes)
      fail("with its functions inlined, the model has more than {0} nodes", kMaxNodes);
  };
  for (const proto::Node &node : nodes) {
    for (const proto::Attribute &attribute : node.attribute())
      if (attribute.has_g())
        include(measure(attribute.g().node(), depth + 1, known));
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
    include(*extent);
  }
  return total;
}

} // namespace doppio::frontend::onnx
