#include "frontend/onnx/Coverage.h"

#include "frontend/Messages.h"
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
  llvm::SmallVector<Unsupported> operators;
  for (const auto &[name, nodes] : survey.unsupported)
    operators.push_back({name, nodeName(*nodes.front()), nodes.size()});
  failUnsupported(operators);
}

} // namespace doppio::frontend::onnx
