#include "tools/doppio/inspect/CountFlops.h"

#include "ir/Error.h"
#include "ir/Flops.h"
#include "ir/Locations.h"
#include "ir/Symbols.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

static Size flopsIn(Region &region, bool &isUpperBound) {
  Size total = 0;
  for (Operation &op : region.getOps()) {
    if (auto loop = dyn_cast<LoopOp>(op)) {
      total += loop.getTurnsRun() * flopsIn(loop.getRegion(), isUpperBound);
    } else if (auto branch = dyn_cast<IfOp>(op)) {
      Size one = flopsIn(branch.getThenRegion(), isUpperBound);
      Size other = flopsIn(branch.getElseRegion(), isUpperBound);
      isUpperBound |= one != other;
      total += max(one, other);
    } else {
      total += flopsOf(&op);
    }
  }
  return total;
}

static std::string meaningOf(StringRef symbol, Operation *binder) {
  std::string node = describeNode(binder->getLoc());
  if (node.empty())
    node = "a node";
  auto loop = dyn_cast<LoopOp>(binder);
  if (loop && loop.getTrips() == symbol)
    return "the turns that " + node + " takes";
  if (loop && loop.getTurn() == symbol)
    return "the number of a turn of " + node + ", on average";
  return "a size that " + node + " decides" +
         (loop || binder->getParentOfType<LoopOp>() ? ", on average" : "");
}

/// The names that operations give to their symbols mean nothing to a user.
static void nameUnknowns(FlopCount &count, func::FuncOp entry) {
  llvm::StringSet<> used, taken;
  count.total.forEachVariable([&](const Atom &symbol) { used.insert(symbol.name); });
  for (Value input : entry.getArguments())
    for (const Size &size : shapeOf(input))
      size.forEachVariable([&](const Atom &symbol) { taken.insert(symbol.name); });
  Substitution names;
  int64_t number = 0;
  entry.walk([&](Operation *op) {
    for (StringRef symbol : symbolsBoundBy(op)) {
      if (!used.contains(symbol))
        continue;
      std::string name;
      do
        name = "n" + std::to_string(++number);
      while (taken.contains(name));
      names[symbol] = Size::symbol(name);
      count.unknowns[name] = meaningOf(symbol, op);
    }
  });
  count.total = withoutTwins(substitute(count.total, names));
}

std::optional<FlopCount> countFlops(func::FuncOp entry) {
  try {
    FlopCount count;
    count.total = flopsIn(entry.getBody(), count.isUpperBound);
    nameUnknowns(count, entry);
    return count;
  } catch (const ModelError &) {
    return std::nullopt;
  }
}

} // namespace doppio
