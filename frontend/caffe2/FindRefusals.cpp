#include "frontend/caffe2/FindRefusals.h"

#include "frontend/EntryBuilder.h"
#include "frontend/caffe2/Differentiation.h"
#include "frontend/caffe2/Importer.h"
#include "frontend/caffe2/Interface.h"
#include "frontend/caffe2/Operators.h"
#include "frontend/caffe2/Registry.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

Names tryOperators(ArrayRef<LiveOperator> operators, Phase phase, Names missing, Scope &scope,
                   Refusals &refusals) {
  auto ignore = [](StringRef) {};
  Context context{.phase = phase, .warn = ignore};
  auto imports = [&](const LiveOperator &live, const Dataflow &flow) {
    const Operator &op = *live.op;
    if (!Registry::get().find(op.type))
      return false;
    if (any_of(flow.readOnEntry, [&](StringRef name) { return missing.contains(name); })) {
      refusals.untried += op.type != kVariableType;
      return false;
    }
    try {
      importOperator(live, scope, context);
      return true;
    } catch (const ModelError &error) {
      refusals.add(op.name, op.type, error.what());
      return false;
    }
  };
  for (const LiveOperator &live : operators)
    if (Dataflow flow(*live.op); imports(live, flow))
      missing.set_subtract(flow.alwaysWritten);
    else
      missing.insert_range(flow.written);
  return missing;
}

Refusals findRefusals(ModelFiles files, const ImportOptions &options) {
  auto [net, init] = parseNets(std::move(files), options);
  Interface interface(net, init, options);
  Names fromInit = interface.weights;
  fromInit.insert_range(interface.state);

  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  EntryBuilder entry(context);
  Scope initScope(entry.builder()), scope(entry.builder());
  Refusals refusals;
  Names unfilled =
      tryOperators(LivePart(init, fromInit).operators, Phase::Init, {}, initScope, refusals);
  Names missing;
  for (StringRef name : fromInit)
    if (const Blob *blob = initScope.find(name); blob && !unfilled.contains(name))
      scope.write(name, *blob);
    else
      missing.insert(name);
  for (const auto &[name, type] : interface.inputs)
    if (type)
      scope.write(name, entry.addInput(name, *type));
    else
      missing.insert(name);
  tryOperators(interface.operators, Phase::EachCall, missing, scope, refusals);
  return refusals;
}

} // namespace doppio::frontend::caffe2
