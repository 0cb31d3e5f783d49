#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

const Operators &Operators::all() {
  static const Operators operators = [] {
    Operators ops;
    for (auto addFamily :
         {addActivations,  addArithmetic,     addAttention,     addConstants,  addControlFlow,
          addConvolution,  addEinsum,         addIndexing,      addLogic,      addLosses,
          addMath,         addMatrixProducts, addNormalization, addPadding,    addPooling,
          addQuantization, addRandom,         addRecurrences,   addReductions, addResize,
          addSampling,     addSelection,      addSequences,     addShapes,     addSignals,
          addSlicing,      addTiles,          addTraining})
      addFamily(ops);
    return ops;
  }();
  return operators;
}

void Operators::add(llvm::StringRef name, Definition definition) {
  [[maybe_unused]] bool isNew = definitions.try_emplace(name, std::move(definition)).second;
  assert(isNew && "an operator is defined twice");
}

void Operators::addUnary(llvm::StringRef name, Tensor (*function)(const Tensor &)) {
  add(name, [function](Node &node) { return function(node.input(0)); });
}

const Definition *Operators::find(llvm::StringRef name) const {
  auto found = definitions.find(name);
  return found == definitions.end() ? nullptr : &found->second;
}

} // namespace doppio::frontend::onnx
