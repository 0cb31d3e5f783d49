#include "frontend/onnx/Schedule.h"

#include "frontend/onnx/Names.h"
#include "ir/Error.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace doppio::frontend::onnx {

/// For each name, the position of the node that defines it, or kGiven.
using Definitions = DenseMap<StringRef, int>;
static constexpr int kGiven = -1;

static std::string describe(const proto::Node &node) {
  return formatv("node '{0}' ({1})", nodeName(node), node.op_type());
}

SmallVector<StringRef> namesReadBy(const proto::Node &node) {
  SmallVector<StringRef> names(node.input().begin(), node.input().end());
  erase(names, "");
  for (const proto::Attribute &attribute : node.attribute())
    if (attribute.has_g()) {
      Schedule inner = Schedule::of(attribute.g());
      append_range(names, inner.captured);
    } else if (attribute.name() == "y" && node.op_type() == "Gradient") {
      names.emplace_back(attribute.s());
    }
  // A set's order may differ between runs, and which error is reported first must not.
  sort(names);
  return names;
}

static void defineOutputs(const Nodes &nodes, Definitions &definitions) {
  for (int i = 0; i < nodes.size(); ++i)
    for (StringRef name : nodes[i].output()) {
      if (name.empty())
        continue;
      auto [first, isNew] = definitions.try_emplace(name, i);
      if (!isNew)
        fail("{0}: its output '{1}' is already defined by {2}", describe(nodes[i]), name,
             first->second == kGiven ? "an input or initializer" : describe(nodes[first->second]));
    }
}

static Schedule schedule(const Nodes &nodes, Definitions definitions, ArrayRef<StringRef> wanted) {
  defineOutputs(nodes, definitions);
  Schedule result;
  result.live.insert_range(wanted);
  for (int i = nodes.size(); i-- > 0;) {
    SmallVector<StringRef> reads = namesReadBy(nodes[i]);
    for (StringRef name : reads)
      if (int source = definitions.lookup_or(name, kGiven); source >= i)
        fail("{0}: it reads '{1}' before {2} makes it; the nodes are out of order, or form a cycle",
             describe(nodes[i]), name, describe(nodes[source]));
    if (none_of(nodes[i].output(), [&](StringRef name) { return result.live.contains(name); }))
      continue;
    result.nodes.push_back(&nodes[i]);
    result.live.insert_range(reads);
  }
  std::ranges::reverse(result.nodes);
  for (StringRef name : result.live)
    if (!definitions.contains(name))
      result.captured.insert(name);
  return result;
}

static void defineOnce(Definitions &definitions, StringRef name, StringRef kind) {
  if (name.empty())
    fail("an {0} has no name", kind);
  if (!definitions.try_emplace(name, kGiven).second)
    fail("two {0}s are named '{1}'", kind, name);
}

Schedule Schedule::of(const proto::Graph &graph, ArrayRef<StringRef> wanted) {
  // An input may have an initializer, which is then its default.
  Definitions inputs, given;
  for (const proto::ValueInfo &input : graph.input())
    defineOnce(inputs, input.name(), "input");
  for (const proto::Tensor &tensor : graph.initializer())
    defineOnce(given, tensor.name(), "initializer");
  for (const proto::SparseTensor &tensor : graph.sparse_initializer())
    defineOnce(given, tensor.values().name(), "initializer");
  given.insert_range(inputs);
  return schedule(graph.node(), std::move(given), wanted);
}

Schedule Schedule::of(const proto::Graph &graph) { return of(graph, outputNames(graph)); }

Schedule Schedule::of(const proto::Function &function, ArrayRef<StringRef> wanted) {
  Definitions inputs;
  for (StringRef name : function.input())
    defineOnce(inputs, name, "input");
  return schedule(function.node(), std::move(inputs), wanted);
}

Schedule Schedule::between(ArrayRef<StringRef> given, StringRef wanted) const {
  Schedule part;
  auto need = [&](StringRef name) {
    if (!is_contained(given, name))
      part.live.insert(name);
  };
  need(wanted);
  for (const proto::Node *node : reverse(nodes))
    if (any_of(node->output(), [&](StringRef name) { return part.live.contains(name); })) {
      part.nodes.push_back(node);
      for_each(namesReadBy(*node), need);
    }
  std::ranges::reverse(part.nodes);
  return part;
}

std::vector<StringRef> outputNames(const proto::Graph &graph) {
  std::vector<StringRef> names;
  for (const proto::ValueInfo &output : graph.output())
    names.emplace_back(output.name());
  return names;
}

} // namespace doppio::frontend::onnx
