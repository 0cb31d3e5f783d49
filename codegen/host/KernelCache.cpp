#include "codegen/host/KernelCache.h"

#include "ir/Locations.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

/// In the order in which the kernel first mentions them.
static Shape symbolsIn(KernelOp kernel) {
  Shape symbols;
  auto note = [&](const Size &size) {
    size.forEachVariable([&](const Atom &atom) {
      if (Size symbol = Size::symbol(atom.name); !llvm::is_contained(symbols, symbol))
        symbols.push_back(symbol);
    });
  };
  for (Value input : kernel.getInputs())
    llvm::for_each(shapeOf(input), note);
  for (Operation &op : *kernel.getBody())
    forEachSize(&op, note);
  return symbols;
}

Size KernelCache::Form::translate(const Size &size) const {
  return size.substitute([&](const Atom &atom) {
    return atom.kind == Atom::Symbol ? std::optional(symbols[symbolNumber(atom.name)])
                                     : std::nullopt;
  });
}

KernelCache::Form KernelCache::formOf(KernelOp kernel) {
  Shape symbols = symbolsIn(kernel);
  Substitution numbers;
  for (auto [number, symbol] : llvm::enumerate(symbols))
    numbers[symbol.asAtom()->name] = Size::symbol(std::to_string(number));
  OwningOpRef<KernelOp> plain = kernel.clone();
  plain->removeOffsetsAttr();
  plain.get()->setOperands({});
  substitute(*plain, numbers);

  llvm::hash_code hash = 0;
  for (Operation &op : *plain->getBody())
    hash = llvm::hash_combine(hash, op.getName(), op.hashProperties(), TypeRange(op.getOperands()));
  std::vector<OwningOpRef<KernelOp>> &candidates = known[hash];
  for (OwningOpRef<KernelOp> &other : candidates)
    if (OperationEquivalence::isRegionEquivalentTo(&other->getRegion(), &plain->getRegion(),
                                                   OperationEquivalence::IgnoreLocations))
      return {*other, symbols};
  return {*candidates.emplace_back(std::move(plain)), symbols};
}

/// The last words of `text`, which tell most about a node's place in its model.
static std::string lastWordsOf(StringRef text) {
  constexpr size_t kLongest = 48;
  std::string words;
  for (char character : text)
    if (llvm::isAlnum(character))
      words += character;
    else if (!words.ends_with('_'))
      words += '_';
  return StringRef(words).trim('_').take_back(kLongest).ltrim('_').str();
}

/// Some exporters only number their nodes, and keep the names in the module paths.
static std::string sourceOf(Location location) {
  for (const SourceNode &node : nodesOf(location))
    for (StringRef text : {node.modulePath, node.name})
      if (std::string words = lastWordsOf(text); !words.empty())
        return ".of." + words +
               (node.phase == Phase::Forward ? "" : "." + nameOf(node.phase).str());
  return "";
}

std::string nameOf(KernelOp kernel) {
  SetVector<StringRef> names;
  for (Operation &op : kernel.getBody()->without_terminator())
    if (!isa<ConstantOp, BroadcastOp, ReshapeOp>(op) && names.size() < 6)
      names.insert(op.getName().stripDialect());
  return "kernel." + (names.empty() ? "copy" : llvm::join(names, ".")) + sourceOf(kernel.getLoc());
}

} // namespace doppio::codegen
