// The gradient of a weight that each turn multiplies by is a sum of products, a' b for each turn.
// With the rows of all turns joined, it is the one product A' B.

#include "ir/Symbols.h"
#include "passes/Rewriting.h"
#include "passes/loops/Editing.h"
#include "passes/loops/Hoist.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// Collects the uses that are the terms of a sum which nothing else reads a part of.
static void findTerms(OpOperand &use, SmallVectorImpl<OpOperand *> &terms) {
  auto add = use.get().getDefiningOp<AddOp>();
  if (!add || !add->hasOneUse() || add->getBlock() != use.getOwner()->getBlock())
    return terms.push_back(&use);
  for (OpOperand &operand : add->getOpOperands())
    findTerms(operand, terms);
}

void sinkSummedProducts(LoopOp loop) {
  // Around an inner loop, the factors of one turn are already as long as that loop.
  if (!loop.getBody()->getOps<LoopOp>().empty())
    return;
  llvm::StringSet<> inner = symbolsBoundWithin(loop);
  Builder inside(loop.getYield());
  SmallVector<unsigned> sums;
  SmallVector<Value> factors;
  SmallVector<Location> locations;
  for (BlockArgument total : loop.getBody()->getArguments()) {
    SmallVector<OpOperand *> terms;
    findTerms(loop.getYield()->getOpOperand(total.getArgNumber()), terms);
    if (!total.hasOneUse() || !llvm::is_contained(terms, &*total.use_begin()) ||
        !isFloat(elementOf(total)))
      continue;
    for (OpOperand *term : terms) {
      Value value = term->get();
      while (value.hasOneUse() && value.getDefiningOp<ReshapeOp>())
        value = value.getDefiningOp()->getOperand(0);
      auto product = value.getDefiningOp<MatMulOp>();
      if (!product || !value.hasOneUse() || product->getBlock() != loop.getBody() ||
          rankOf(value) != 2 || mentions(shapeOf(product.getLhs()), inner) ||
          mentions(shapeOf(value), inner))
        continue;
      sums.push_back(total.getArgNumber());
      locations.push_back(product.getLoc());
      inside.setLocation(product.getLoc());
      factors.append({transposeMatrix(inside.wrap(product.getLhs())).value(), product.getRhs()});
      term->set(Builder(product).full(shapeOf(total), 0, elementOf(total)).value());
    }
  }
  if (sums.empty())
    return;

  loop = appendPieces(loop, factors);
  Builder outside(loop->getNextNode());
  ValueRange joined = loop.getResults().take_back(factors.size());
  for (auto [number, which] : llvm::enumerate(sums)) {
    outside.setLocation(locations[number]);
    Value rest = loop.getResult(which);
    Tensor product = matmul(transposeMatrix(outside.wrap(joined[2 * number])),
                            outside.wrap(joined[2 * number + 1]));
    Value total = (outside.wrap(rest) + withTypeOf(product, rest)).value();
    rest.replaceUsesWithIf(total, [&](OpOperand &use) {
      Operation *user = loop->getBlock()->findAncestorOpInBlock(*use.getOwner());
      return total.getDefiningOp()->isBeforeInBlock(user);
    });
    // The next product for this sum must come before this one.
    outside.opBuilder().setInsertionPointAfter(loop);
  }
}

} // namespace doppio
