#include "ir/Error.h"
#include "passes/training/Request.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

static func::FuncOp entryOf(Builder &builder) {
  Operation *parent = builder.opBuilder().getBlock()->getParentOp();
  return isa<func::FuncOp>(parent) ? cast<func::FuncOp>(parent)
                                   : parent->getParentOfType<func::FuncOp>();
}

Tensor readState(Builder &builder, StringRef name, ElementsAttr initial) {
  auto module = entryOf(builder)->getParentOfType<ModuleOp>();
  auto states = llvm::to_vector(module.getOps<StateOp>());
  const StateOp *found =
      llvm::find_if(states, [&](StateOp state) { return state.getName() == name; });
  StateOp state = found == states.end() ? nullptr : *found;
  if (state && state.getInitial() != initial)
    fail("two tensors that keep their values between calls are named '{0}'", name);
  if (!state) {
    OpBuilder ops(*module.getOps<func::FuncOp>().begin());
    std::string symbol = "state" + std::to_string(states.size());
    while (module.lookupSymbol(symbol))
      symbol += '_';
    state = StateOp::create(ops, builder.location(), symbol, name, initial);
  }
  return builder.wrap(ReadOp::create(builder.opBuilder(), builder.location(), initial.getType(),
                                     state.getSymName()));
}

void writeState(const Tensor &read, const Tensor &value) {
  OpBuilder ops(entryOf(read.builder()).front().getTerminator());
  WriteOp::create(ops, read.builder().location(), read.value().getDefiningOp<ReadOp>().getState(),
                  value.value());
}

} // namespace doppio
