#include "tools/driver/verify/Probes.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::verification {

static std::string nameKey(OpResult value) {
  return "net.value" + std::to_string(value.getResultNumber());
}

static StringAttr givenName(OpResult value) {
  return value.getOwner()->getAttrOfType<StringAttr>(nameKey(value));
}

void nameValue(StringRef name, Value value) {
  if (auto result = dyn_cast<OpResult>(value); result && !givenName(result))
    result.getOwner()->setAttr(nameKey(result), StringAttr::get(value.getContext(), name));
}

/// The model's name for it, or else that of the result or the gradient that it is.
static std::string nameOf(OpResult value, func::FuncOp entry) {
  if (StringAttr name = givenName(value))
    return name.str();
  for (OpOperand &use : value.getUses()) {
    if (auto optimize = dyn_cast<OptimizeOp>(use.getOwner()))
      return SymbolTable::lookupNearestSymbolFrom<StateOp>(entry, optimize.getStateAttr())
                 .getName()
                 .str() +
             "_grad";
    if (isa<func::ReturnOp>(use.getOwner()))
      if (auto name = entry.getResultAttrOfType<StringAttr>(use.getOperandNumber(), kNameAttribute))
        return name.str();
  }
  return "";
}

static bool isStep(Operation *op) {
  if (isa<ArgsortOp, GradOp>(op))
    return true;
  bool truncates = isa<ConvertOp>(op) && !isFloat(elementOf(op->getResult(0)));
  return (truncates || isa<CompareOp, FloorOp, CeilOp, RoundOp, RemOp>(op)) &&
         isFloat(elementOf(op->getOperand(0)));
}

/// Whether any operation between `earlier` values and `last`, with that one, is a step.
static bool holdsStep(Operation *last, const DenseSet<Value> &earlier) {
  SetVector<Operation *> ops;
  last->walk([&](Operation *op) { ops.insert(op); });
  for (size_t i = 0; i < ops.size(); ++i) {
    if (isStep(ops[i]))
      return true;
    for (Value operand : ops[i]->getOperands())
      if (Operation *source = operand.getDefiningOp(); source && !earlier.contains(operand))
        source->walk([&](Operation *op) { ops.insert(op); });
  }
  return false;
}

std::vector<Probe> listProbes(func::FuncOp entry) {
  bool namesValues = llvm::any_of(
      entry.front(), [](Operation &op) { return llvm::any_of(op.getResults(), givenName); });
  std::vector<Probe> probes;
  DenseSet<Value> earlier;
  for (auto [position, op] : llvm::enumerate(entry.front())) {
    if (isa<ConstantOp, ReadOp, VariableOp>(op))
      continue;
    for (OpResult value : op.getResults()) {
      std::string name = nameOf(value, entry);
      if (namesValues && name.empty())
        continue;
      probes.push_back({static_cast<unsigned>(position), value.getResultNumber(), name,
                        isa<GradOp>(op), holdsStep(&op, earlier)});
      earlier.insert(value);
    }
  }
  return probes;
}

void expose(func::FuncOp entry, ArrayRef<Probe> probes) {
  SmallVector<Operation *> ops(llvm::make_pointer_range(entry.front()));
  mlir::Builder attributes(entry.getContext());
  SmallVector<Value> values;
  SmallVector<DictionaryAttr> names;
  for (const Probe &probe : probes) {
    values.push_back(ops[probe.position]->getResult(probe.result));
    names.push_back(attributes.getDictionaryAttr(
        {{kNameAttribute, attributes.getStringAttr("(probe " + Twine(names.size()) + ")")}}));
  }
  std::ignore = entry.insertResults(SmallVector<unsigned>(values.size(), 0),
                                    ValueRange(values).getTypes(), names);
  entry.front().getTerminator()->insertOperands(0, values);
}

} // namespace doppio::verification
