#include "ir/Storage.h"

#include "ir/Error.h"
#include "ir/Gpu.h"
#include "ir/Symbols.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

Value storageOf(Value value) {
  while (auto view = value.getDefiningOp<ReshapeOp>())
    value = view.getInput();
  return value;
}

bool isInPlace(OpOperand &use) {
  auto numbers = use.getOwner()->getAttrOfType<DenseI64ArrayAttr>(kInPlaceAttribute);
  return numbers && llvm::is_contained(numbers.asArrayRef(), use.getOperandNumber());
}

Size arenaBytesOf(Operation *op) {
  auto arena = op->getAttrOfType<SizesAttr>(kArenaAttribute);
  if (!arena || arena.getSizes().size() != 1)
    fail("{0} has no arena; run the stage 'buffers' first", op->getName());
  return arena.getSizes().front();
}

LoopOp parallelLoopAround(Operation *op) {
  auto loop = op->getParentOfType<LoopOp>();
  return !loop || loop.getParallel() ? loop : parallelLoopAround(loop);
}

bool grows(OpResult result) {
  llvm::StringSet<> own;
  own.insert_range(symbolsBoundBy(result.getOwner()));
  return mentions(shapeOf(result), own);
}

bool isCheckedFirst(RequireOp op, const llvm::StringSet<> &inner) {
  return isa<func::FuncOp>(op->getParentOp()) && !mentions(op, inner);
}

std::optional<Size> upperBound(const Size &size, const llvm::StringSet<> &inner) {
  if (!mentions(size, inner))
    return size;
  const Atom *atom = size.asAtom();
  if (atom && atom->kind == Atom::Min) {
    std::optional<Size> a = upperBound(atom->operands[0], inner);
    std::optional<Size> b = upperBound(atom->operands[1], inner);
    return a && b ? min(*a, *b) : a ? a : b;
  }
  if (size.terms().size() != 1 || size.constantTerm() != 0 || atom)
    return std::nullopt;
  Size bound = size.terms().front().coefficient;
  for (const AtomRef &factor : size.terms().front().factors) {
    std::optional<Size> part = upperBound(Size::of(factor), inner);
    if (!part || boundsOf(bound).low < 0)
      return std::nullopt;
    bound *= *part;
  }
  return bound;
}

bool mayFail(Operation *op, const llvm::StringSet<> &inner) {
  // What has a size that data decides needs memory, which there may not be.
  if (!isa<IfOp, LoopOp>(op))
    return isa<CheckOp, AllReduceOp, CallOp>(op) || (!inner.empty() && mentions(op, inner));
  // A GPU's host waits for it here, and so learns of its failures.
  bool fails = isForGpu(op);
  op->walk([&](Operation *part) {
    fails |= isa<CheckOp, RequireOp, AllReduceOp, CallOp>(part);
    // A call can be cancelled before each turn of a loop, but not within a parallel one.
    if (auto loop = dyn_cast<LoopOp>(part))
      fails |= !parallelLoopAround(loop.getYield());
    for (Value result : part->getResults())
      fails |=
          !llvm::all_of(shapeOf(result), [&](const Size &size) { return upperBound(size, inner); });
  });
  return fails;
}

} // namespace doppio
