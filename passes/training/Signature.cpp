#include "passes/training/Signature.h"

#include "ir/Carry.h"
#include "ir/Error.h"
#include "ir/Symbols.h"
#include "passes/simplify/DeadCode.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

static DictionaryAttr named(MLIRContext *context, StringRef name) {
  return DictionaryAttr::get(context, {{kNameAttribute, StringAttr::get(context, name)}});
}

Tensor Signature::addInput(StringRef name, const TensorSpec &spec) {
  for (unsigned i = 0; i < entry.getNumArguments(); ++i)
    if (entry.getArgAttr(i, kNameAttribute) == StringAttr::get(entry.getContext(), name))
      fail("the model already has an input named '{0}'", name);
  llvm::StringSet<> inner = symbolsBoundWithin(entry);
  TensorSpec declared = spec;
  // An input's size is one symbol. Any other is checked against a symbol of its own.
  for (auto [axis, size] : llvm::enumerate(declared.shape))
    if (!size.isStatic() &&
        (!size.asAtom() || size.asAtom()->kind != Atom::Symbol || mentions(size, inner)))
      size = Size::symbol((name + "_" + Twine(axis)).str());
  std::ignore = entry.insertArgument(entry.getNumArguments(), declared.toType(entry.getContext()),
                                     named(entry.getContext(), name), entry.getLoc());
  return expectShape(builder.wrap(entry.getArguments().back()), spec.shape,
                     "the input '" + name + "' must have the shape " + toString(spec.shape));
}

Signature::Results Signature::results() {
  Results list;
  for (auto [number, value] : llvm::enumerate(entry.front().getTerminator()->getOperands())) {
    auto name = entry.getResultAttrOfType<StringAttr>(number, kNameAttribute);
    list.emplace_back(name ? name.str() : "", value);
  }
  return list;
}

Signature::Results Signature::visibleResults() {
  Results all = results(), list;
  for (auto [number, result] : llvm::enumerate(all))
    if (!entry.getResultAttr(number, kCarriedAttribute))
      list.push_back(result);
  return list;
}

void Signature::removeResult(StringRef name) {
  for (auto [number, result] : llvm::enumerate(results()))
    if (result.first == name) {
      llvm::BitVector which(entry.getNumResults());
      std::ignore = entry.eraseResults(which.set(number));
      return entry.front().getTerminator()->eraseOperand(number);
    }
}

// All at once, since each change makes a new function type, which the context keeps.
void Signature::addResults(ArrayRef<Result> added, bool first) {
  llvm::StringMap<Value> returned;
  for (const auto &[name, value] : results())
    returned.try_emplace(name, value);
  llvm::StringSet<> seen;
  SmallVector<Value> values;
  SmallVector<DictionaryAttr> names;
  for (const auto &[name, value] : added) {
    auto [other, isNew] = returned.try_emplace(name, value);
    if (other->second != value)
      fail("the model already has a result named '{0}'", name);
    if (!seen.insert(name).second)
      continue;
    if (!isNew)
      removeResult(name);
    values.push_back(value);
    names.push_back(named(entry.getContext(), name));
  }
  unsigned position = first ? 0 : entry.getNumResults();
  std::ignore = entry.insertResults(SmallVector<unsigned>(values.size(), position),
                                    ValueRange(values).getTypes(), names);
  entry.front().getTerminator()->insertOperands(position, values);
}

void dropUnusedInputs(func::FuncOp entry) {
  // A copy without checks tells what the results alone need.
  OwningOpRef<func::FuncOp> bare = entry.clone();
  bare->walk([](Operation *op) {
    if (isa<CheckOp, RequireOp>(op))
      op->erase();
  });
  eliminateDeadCode(*bare);
  llvm::StringSet<> needed, dropped;
  forEachSize(*bare, [&](const Size &size) {
    size.forEachVariable([&](const Atom &atom) { needed.insert(atom.name); });
  });
  llvm::BitVector unused(entry.getNumArguments(), true);
  llvm::StringSet<> bound;
  auto keepIf = [&](function_ref<bool(BlockArgument)> condition) {
    for (BlockArgument input : bare->getArguments())
      if (condition(input)) {
        unused.reset(input.getArgNumber());
        for (const Size &size : shapeOf(input))
          if (!size.isStatic())
            bound.insert(size.asAtom()->name);
      }
  };
  keepIf([](BlockArgument input) { return !input.use_empty(); });
  keepIf([&](BlockArgument input) {
    return llvm::any_of(shapeOf(input), [&](const Size &size) {
      return mentions(size, needed) && !mentions(size, bound);
    });
  });

  DenseSet<Value> tainted;
  for (unsigned number : unused.set_bits()) {
    tainted.insert(entry.getArgument(number));
    for (const Size &size : shapeOf(entry.getArgument(number)))
      if (!size.isStatic() && !mentions(size, bound))
        dropped.insert(size.asAtom()->name);
  }
  SmallVector<Operation *> checks;
  entry.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == entry ||
        (llvm::none_of(op->getOperands(), [&](Value x) { return tainted.contains(x); }) &&
         (op->getNumRegions() || !mentions(op, dropped))))
      return;
    tainted.insert_range(op->getResults());
    dropped.insert_range(isa<BindOp, CallOp>(op) ? symbolsBoundBy(op) : SmallVector<StringRef>());
    if (isa<CheckOp, RequireOp>(op))
      checks.push_back(op);
  });
  for (Operation *check : checks)
    check->erase();
  eliminateDeadCode(entry);
  for (BlockArgument input : entry.getArguments())
    if (!input.use_empty())
      unused.reset(input.getArgNumber());
  std::ignore = entry.eraseArguments(unused);
}

} // namespace doppio
