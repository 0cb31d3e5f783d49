#include "frontend/caffe2/Summarize.h"

#include "frontend/caffe2/Differentiation.h"
#include "frontend/caffe2/FindRefusals.h"
#include "frontend/caffe2/Importer.h"
#include "frontend/caffe2/Interface.h"
#include "frontend/caffe2/Registry.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

/// Visits those that the file holds, in subnets too, and none that reading it has added.
static void forEachOperator(const Net &net, function_ref<void(const Operator &)> visit) {
  for (const Operator &op : net.operators) {
    if (op.type != kStepType && op.type != kVariableType)
      visit(op);
    for (const Argument &argument : op.arguments)
      for (const Net &subnet : argument.nets)
        forEachOperator(subnet, visit);
  }
}

static void addWeights(const Net &init, int64_t storedBytes, Names weights, const Names &state,
                       Summary &summary) {
  weights.insert_range(state);
  // A blob without a tensor, such as a mutex, has no entry.
  StringMap<std::optional<TensorSpec>> types;
  tryInit(LivePart(init, weights).operators, storedBytes,
          [&](StringRef name, const std::optional<TensorSpec> &spec) { types[name] = spec; });
  for (StringRef name : weights) {
    if (!types.contains(name))
      continue;
    const std::optional<TensorSpec> &spec = types.at(name);
    if (spec && isStatic(spec->shape))
      summary.weights.add(toInts(spec->shape), 8 * bytesOf(spec->element));
    else
      summary.weights.add({0}, /*bits=*/0);
    if (state.contains(name))
      summary.state.push_back(Summary::Tensor::of(name, spec));
  }
}

/// Nothing if the nets have no interface, for which the import gives the reason.
static std::optional<Interface> findInterface(const Net &net, const Net &init,
                                              const ImportOptions &options) {
  try {
    return Interface(net, init, options);
  } catch (const ModelError &) {
    // Then the fault may be the user's, and not the model's.
    if (!options.inputs.empty() || options.typeOfExample || !options.outputs.empty())
      throw;
    return std::nullopt;
  }
}

Summary summarize(ModelFiles files, const ImportOptions &options) {
  Summary summary{.format = files.format};
  auto [net, init, storedBytes] = parseNets(std::move(files), options);
  forEachOperator(net, [&](const Operator &op) { ++summary.operators[op.type]; });
  for (const Net *each : {&init, &net})
    forEachOperator(*each, [&](const Operator &op) {
      if (!Registry::get().find(op.type))
        summary.unsupportedNodes[op.type].push_back(op.name);
    });

  std::optional<Interface> interface = findInterface(net, init, options);
  if (!interface) {
    const Net &filler = onlyFills(net) ? net : init;
    addWeights(filler, storedBytes, Dataflow(filler).written, {}, summary);
    return summary;
  }
  for (const auto &[name, type] : interface->inputs)
    summary.inputs.push_back(Summary::Tensor::of(name, type));
  for (StringRef name : interface->outputs)
    summary.results.push_back({name.str()});
  addWeights(init, storedBytes, interface->weights, interface->state, summary);
  return summary;
}

} // namespace doppio::frontend::caffe2
