#include "passes/training/State.h"

#include "ir/Error.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

States::States(func::FuncOp entry) : symbols(entry->getParentOp()) {
  auto module = entry->getParentOfType<ModuleOp>();
  for (StateOp state : module.getOps<StateOp>())
    byName.try_emplace(state.getName(), state);
  firstEntry = *module.getOps<func::FuncOp>().begin();
}

Tensor States::read(Builder &builder, StringRef name, ElementsAttr initial) {
  std::string symbol = "state" + std::to_string(byName.size());
  StateOp &state = byName[name];
  if (state && state.getInitial() != initial)
    fail("two tensors that keep their values between calls are named '{0}'", name);
  if (!state) {
    OpBuilder ops(firstEntry);
    state = StateOp::create(ops, builder.location(), symbol, name, initial);
    symbols.insert(state);
  }
  return builder.wrap(ReadOp::create(builder.opBuilder(), builder.location(), initial.getType(),
                                     state.getSymName()));
}

void writeState(const Tensor &read, const Tensor &value) {
  OpBuilder ops(
      read.value().getDefiningOp()->getParentOfType<func::FuncOp>().front().getTerminator());
  WriteOp::create(ops, read.builder().location(), read.value().getDefiningOp<ReadOp>().getState(),
                  value.value());
}

} // namespace doppio
