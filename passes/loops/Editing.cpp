#include "passes/loops/Editing.h"

#include "ir/Symbols.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

LoopOp appendPieces(LoopOp loop, ValueRange pieces) {
  OpBuilder builder(loop);
  llvm::StringSet<> inner = symbolsBoundWithin(loop);
  SmallVector<Attribute> symbols(loop.getSymbols().getValue());
  SmallVector<Type> types(loop.getResultTypes());
  for (Value piece : pieces) {
    TensorSpec spec = specOf(piece);
    Size &length = spec.shape.front();
    if (mentions(length, inner)) {
      std::string name = freshSymbol(loop->getBlock(), "n");
      symbols.push_back(builder.getStringAttr(name));
      length = Size::symbol(name);
    } else {
      length *= loop.getTurnsRun();
    }
    types.push_back(spec.toType(loop.getContext()));
  }
  loop.setSymbolsAttr(builder.getArrayAttr(symbols));
  loop.getYield()->insertOperands(loop.getNumResults(), pieces);
  Operation *longer = withResultTypes(loop, types);
  loop->replaceAllUsesWith(longer->getResults().take_front(loop.getNumResults()));
  loop.erase();
  return cast<LoopOp>(longer);
}

LoopValues copyTurn(Builder &builder, LoopOp loop, const Size &turn, ArrayRef<Tensor> carried) {
  Cloner cloner;
  cloner.symbols[loop.getTurn()] = turn;
  cloner.values.map(loop.getBody()->getArguments(), valuesOf(carried));
  SmallVector<Value> yielded = cloner.inlineBlock(builder.opBuilder(), *loop.getBody());
  return {builder.wrapAll(ArrayRef(yielded).take_front(carried.size())),
          builder.wrapAll(ArrayRef(yielded).drop_front(carried.size()))};
}

void replaceLoop(LoopOp loop, const LoopValues &results) {
  for (auto [old, value] : llvm::zip_equal(
           loop.getResults(),
           llvm::to_vector(llvm::concat<const Tensor>(results.carried, results.appended))))
    old.replaceAllUsesWith(withTypeOf(value, old).value());
  loop.erase();
}

bool isRegular(LoopOp loop) {
  llvm::StringSet<> inner = symbolsBoundWithin(loop);
  auto varies = [&](Value value) { return mentions(shapeOf(value), inner); };
  return !loop.getTrips() && llvm::none_of(loop.getYield()->getOperands(), varies) &&
         llvm::none_of(loop.getBody()->getArguments(), varies);
}

LoopOp cutIntoBlocks(LoopOp original, const Size &turns, bool recompute) {
  Builder builder(original);
  Size count = original.getMaxTurns();
  bool reversed = original.getReversed();
  LoopOp inner;
  auto block = [&](const Size &number, ArrayRef<Tensor> carried) {
    Size first = number * turns;
    LoopForm form{.count = mod(count, turns) == 0 ? turns : min(turns, count - first),
                  .reversed = reversed,
                  .recompute = original.getRecompute()};
    LoopValues values = loop(builder, form, carried, [&](const Size &turn, ArrayRef<Tensor> state) {
      return copyTurn(builder, original, first + turn, state);
    });
    inner = cast<LoopOp>(builder.opBuilder().getBlock()->back());
    for (Value joined : original.getResults().drop_front(carried.size()))
      values.lengths.push_back(shapeOf(joined).front());
    return values;
  };
  LoopForm form{.count = ceilDiv(count, turns), .reversed = reversed, .recompute = recompute};
  replaceLoop(original, loop(builder, form, builder.wrapAll(original.getInitial()), block));
  return inner;
}

} // namespace doppio
