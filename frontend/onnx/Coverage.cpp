#include "frontend/onnx/Coverage.h"

#include "frontend/onnx/Names.h"
#include "frontend/onnx/Operators.h"
#include "ir/Error.h"
#include "llvm/ADT/SetVector.h"

#include <map>
#include <set>

namespace doppio::frontend::onnx {

namespace {

struct Survey {
  void visit(const Schedule &schedule, bool inSubgraph);

  const Functions &functions;
  std::set<std::pair<const proto::Function *, bool>> visited;
  std::map<std::string, llvm::SetVector<const proto::Node *>> unsupported;
  bool unavoidable = false;
};

} // namespace

void Survey::visit(const Schedule &schedule, bool inSubgraph) {
  for (const proto::Node *node : schedule.nodes) {
    for (const proto::Attribute &attribute : node->attribute())
      if (attribute.has_g())
        visit(Schedule::of(attribute.g()), /*inSubgraph=*/true);
    if (const proto::Function *function = functions.find(*node)) {
      std::vector<llvm::StringRef> outputs(function->output().begin(), function->output().end());
      if (visited.emplace(function, inSubgraph).second)
        visit(Schedule::of(*function, outputs), inSubgraph);
    } else if (std::string name = operatorName(*node); !Operators::all().find(name)) {
      unsupported[name].insert(node);
      unavoidable |= !inSubgraph;
    }
  }
}

void requireSupported(const Schedule &schedule, const Functions &functions) {
  Survey survey{functions};
  survey.visit(schedule, /*inSubgraph=*/false);
  if (!survey.unavoidable)
    return;
  std::string names, places;
  for (const auto &[name, nodes] : survey.unsupported) {
    names += (names.empty() ? "" : ", ") + name;
    places += llvm::formatv("\n  {0}: node '{1}'", name, nodeName(*nodes.front()));
    if (nodes.size() > 1)
      places += llvm::formatv(" and {0} more", nodes.size() - 1);
  }
  fail("unsupported operator{0}: {1}{2}", survey.unsupported.size() > 1 ? "s" : "", names, places);
}

} // namespace doppio::frontend::onnx
