#include "frontend/caffe2/Registry.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

Registry::Registry() {
  for (auto addFamily : {addActivations,
                         addArithmetic,
                         addCells,
                         addControl,
                         addConvolution,
                         addDistances,
                         addFeatures,
                         addFills,
                         addGradientFormulas,
                         addGradients,
                         addImages,
                         addIndexing,
                         addLinear,
                         addLosses,
                         addMovement,
                         addNormalization,
                         addOptimizers,
                         addPooling,
                         addRandomFills,
                         addRecurrence,
                         addReductions,
                         addReshaping,
                         addSegmentReductions,
                         addSelection,
                         addSequences,
                         addUpdates})
    addFamily(*this);
}

const Registry &Registry::get() {
  static const Registry registry;
  return registry;
}

const Definition *Registry::find(StringRef type) const {
  auto found = definitions.find(type);
  return found == definitions.end() ? nullptr : &found->second;
}

void Registry::add(const Twine &type, StringLiteral signature,
                   std::function<Results(Node &)> import) {
  Definition definition{.import = std::move(import)};
  SplitString(signature, definition.roles);
  definition.maxInputs = signature.ends_with("+") ? SIZE_MAX : definition.roles.size();
  for (StringRef &role : definition.roles) {
    definition.minInputs += !role.contains('?');
    role = role.rtrim("?+");
  }
  [[maybe_unused]] bool isNew = definitions.try_emplace(type.str(), std::move(definition)).second;
  assert(isNew && "an operator is defined twice");
}

} // namespace doppio::frontend::caffe2
