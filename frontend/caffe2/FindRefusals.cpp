#include "frontend/caffe2/FindRefusals.h"

#include "frontend/EntryBuilder.h"
#include "frontend/caffe2/Differentiation.h"
#include "frontend/caffe2/Importer.h"
#include "frontend/caffe2/Interface.h"
#include "frontend/caffe2/Operators.h"
#include "frontend/caffe2/Registry.h"
#include "ir/Allowance.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

/// Imports those of `operators` that it can. The blobs that are `missing` have no values, at the
/// start and at the end. An init net that runs as if on each call draws no numbers.
static void tryOperators(ArrayRef<LiveOperator> operators, Names &missing, Scope &scope,
                         Refusals &refusals) {
  auto ignore = [](StringRef) {};
  Context context{.phase = Phase::EachCall, .warn = ignore};
  auto imports = [&](const LiveOperator &live, const Dataflow &flow) {
    const Operator &op = *live.op;
    if (!Registry::get().find(op.type))
      return false;
    if (Allowance::of(scope.builder().context()).isOverdrawn() ||
        any_of(flow.readOnEntry, [&](StringRef name) { return missing.contains(name); })) {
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
}

void tryInit(ArrayRef<LiveOperator> operators, int64_t storedBytes,
             function_ref<void(StringRef, const std::optional<TensorSpec> &)> visit) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  Allowance::of(&context).cover(storedBytes);
  EntryBuilder entry(context);
  Scope scope(entry.builder());
  Refusals refusals;
  Names failed;
  for (const LiveOperator &live : operators) {
    tryOperators(live, failed, scope, refusals);
    for (StringRef name : live.wanted)
      if (failed.contains(name))
        visit(name, std::nullopt);
      else if (const auto *array = std::get_if<Array>(scope.find(name)))
        visit(name, TensorSpec{array->element(), toShape(array->shape())});
      else if (const auto *tensor = std::get_if<Tensor>(scope.find(name)))
        visit(name, tensor->spec());
  }
}

Refusals findRefusals(ModelFiles files, const ImportOptions &options) {
  auto [net, init, storedBytes] = parseNets(std::move(files), options);
  Interface interface(net, init, options);
  Names fromInit = interface.weights;
  fromInit.insert_range(interface.state);

  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  Allowance::of(&context).cover(storedBytes);
  EntryBuilder entry(context);
  Scope initScope(entry.builder()), scope(entry.builder());
  Refusals refusals;
  Names unfilled, missing;
  tryOperators(LivePart(init, fromInit).operators, unfilled, initScope, refusals);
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
  tryOperators(interface.operators, missing, scope, refusals);
  return refusals;
}

} // namespace doppio::frontend::caffe2
