#include "frontend/EntryBuilder.h"

#include "ir/Allowance.h"
#include "ir/Error.h"
#include "ir/Ops.h"
#include "ir/builder/Training.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::frontend {

static Block *addEntry(ModuleOp module) {
  MLIRContext *context = module.getContext();
  context->loadDialect<NetDialect>();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  return func::FuncOp::create(builder, module.getLoc(), "run", FunctionType::get(context, {}, {}))
      .addEntryBlock();
}

static Attribute nameAttributes(MLIRContext *context, StringRef name) {
  if (name.contains('\0'))
    fail("the name of an input or a result holds a zero byte");
  return DictionaryAttr::get(context, {{kNameAttribute, StringAttr::get(context, name)}});
}

EntryBuilder::EntryBuilder(MLIRContext &context)
    : module(ModuleOp::create(UnknownLoc::get(&context))), block(addEntry(*module)),
      body(OpBuilder::atBlockEnd(block, &Allowance::of(&context)), module->getLoc()) {}

Tensor EntryBuilder::addInput(StringRef name, const TensorSpec &spec) {
  if (!inputNames.insert(nameAttributes(body.context(), name)))
    fail("two inputs are named '{0}'", name);
  return body.wrap(block->addArgument(spec.toType(body.context()), module->getLoc()));
}

void EntryBuilder::addResult(StringRef name, const Tensor &value) {
  if (resultNames.insert(nameAttributes(body.context(), name)))
    results.push_back(value.value());
}

void EntryBuilder::addObjective(StringRef name, const Tensor &value) {
  LabelOp::create(body.opBuilder(), value.value().getLoc(), name, /*wrt=*/false, value.value());
}

Tensor EntryBuilder::addVariable(StringRef name, const Tensor &value) {
  Tensor own = variable(value);
  LabelOp::create(body.opBuilder(), body.location(), name, /*wrt=*/true, own.value());
  return own;
}

Tensor EntryBuilder::addState(StringRef name, const Array &initial) {
  OpBuilder builder(block->getParentOp());
  auto state = StateOp::create(builder, body.location(), "state" + std::to_string(states.size()),
                               name, initial.toAttribute(body.context()));
  states[name] = state;
  return body.wrap(ReadOp::create(body.opBuilder(), body.location(), state.getInitial().getType(),
                                  state.getSymName()));
}

void EntryBuilder::writeState(StringRef name, const Tensor &value) {
  auto state = cast<StateOp>(states.at(name));
  TensorSpec spec = TensorSpec::of(state.getInitial().getType());
  std::string message = llvm::formatv("'{0}' keeps its value between calls, so it must stay {1}, "
                                      "but becomes {2}",
                                      name, spec, value.spec());
  if (value.element() != spec.element)
    fail("{0}", message);
  WriteOp::create(body.opBuilder(), body.location(), state.getSymName(),
                  expectShape(value, spec.shape, message).value());
}

OwningOpRef<ModuleOp> EntryBuilder::finish() {
  // For what the last node has made.
  Allowance::of(body.context()).spendOperations(0);
  OpBuilder &builder = body.opBuilder();
  func::ReturnOp::create(builder, module->getLoc(), results);
  auto entry = cast<func::FuncOp>(block->getParentOp());
  entry.setType(builder.getFunctionType(block->getArgumentTypes(), ValueRange(results).getTypes()));
  entry.setAllArgAttrs(inputNames.getArrayRef());
  entry.setAllResultAttrs(resultNames.getArrayRef());
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
    if (isOpTriviallyDead(&op))
      op.erase();
  return std::move(module);
}

} // namespace doppio::frontend
