// More is saved and copied here than the backward turn needs. Dead code elimination drops the rest.

#include "passes/autodiff/SavedValues.h"

#include "ir/Allowance.h"
#include "ir/Storage.h"
#include "ir/builder/Call.h"
#include "passes/Compared.h"
#include "passes/loops/Editing.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// The forward run has passed the checks, and has made the calls that are only for their effect.
static void copyUnchecked(Cloner &cloner, OpBuilder &builder, Operation &op) {
  cloner.clone(builder, op)->walk([](Operation *inner) {
    inner->removeAttr(kAlwaysRunsAttribute);
    if (isa<RequireOp, CheckOp, CallOp>(inner) && inner->getNumResults() == 0)
      inner->erase();
  });
}

/// Makes the operations from `first` on use the copies.
static void redirect(Operation *first, const Cloner &cloner) {
  for (Operation *op = first; op; op = op->getNextNode()) {
    substitute(op, cloner.symbols);
    op->walk([&](Operation *user) {
      for (OpOperand &use : user->getOpOperands())
        use.set(cloner.values.lookupOrDefault(use.get()));
    });
  }
}

void recomputeBranch(Block &forward, Block &backward) {
  Operation *first = &backward.front();
  OpBuilder builder(first);
  Cloner cloner;
  for (Operation &op : forward.without_terminator())
    copyUnchecked(cloner, builder, op);
  redirect(first, cloner);
}

SavedValues::SavedValues(LoopOp forward)
    : forward(forward), innerSymbols(symbolsBoundWithin(forward)) {}

Size SavedValues::offsetOf(const Size &length, bool isGrown) {
  bool descends = isGrown && forward.getReversed();
  if (!mentions(length, innerSymbols))
    return forward.getTurnSize() * length;
  for (const Offset &offset : offsets)
    if (offset.length == length && offset.descends == descends)
      return Size::symbol(offset.symbol);
  offsets.push_back({freshSymbol(forward.getBody(), "offset"), length, descends});
  return Size::symbol(offsets.back().symbol);
}

static Tensor rowsOf(const Tensor &joined, const Size &start, const Size &length) {
  Shape starts(joined.rank(), 0), shape = joined.shape();
  starts.front() = start;
  shape.front() = length;
  return stridedSlice(joined, starts, Ints(joined.rank(), 1), shape);
}

Tensor SavedValues::pieceOf(const Tensor &joined, unsigned result) {
  Size length = shapeOf(forward.getYield()->getOperand(result)).front();
  return rowsOf(joined, offsetOf(length, grows(forward->getResult(result))), length);
}

/// All operations, for a loop that asks for it. Otherwise those that only rearrange a value, and
/// the cheap ones that depend on nothing that the turn has computed.
DenseSet<Operation *> SavedValues::chooseRecomputed() const {
  LoopOp loop = forward;
  DenseSet<Operation *> recomputed, free;
  for (Operation &op : loop.getBody()->without_terminator()) {
    bool isCheap = isElementwise(&op) || isMovement(&op) ||
                   isa<ConstantOp, IotaOp, SizesOp, SplitOp, VariableOp>(op);
    auto isFree = [&](Value operand) {
      return operand.getParentBlock() != loop.getBody() || free.contains(operand.getDefiningOp());
    };
    if (isCheap && llvm::all_of(op.getOperands(), isFree) && !mustBeComputedOnce(&op))
      free.insert(&op);
    if (loop.getRecompute() || free.contains(&op) ||
        isa<ReshapeOp, TransposeOp, BroadcastOp, UnfoldOp, PadOp, SplitOp, VariableOp, CompareOp>(
            op))
      recomputed.insert(&op);
  }
  return recomputed;
}

/// Those that are in scope at the end of a turn, apart from its number.
SmallVector<std::string> SavedValues::symbolsToSave() const {
  LoopOp loop = forward;
  SmallVector<std::string> names;
  auto addSizesOf = [&](Operation *binder, ValueRange values) {
    for (Value value : values)
      for (const Size &size : shapeOf(value))
        if (bindsBySize(binder, size))
          names.push_back(size.asAtom()->name);
  };
  addSizesOf(loop, loop.getBody()->getArguments());
  if (loop.getRecompute())
    return names;
  for (Operation &op : *loop.getBody()) {
    if (auto bind = dyn_cast<BindOp>(op))
      names.push_back(bind.getSymbol().str());
    if (isa<CallOp, IfOp, LoopOp>(op))
      addSizesOf(&op, op.getResults());
    if (auto inner = dyn_cast<LoopOp>(op); inner && inner.getTrips())
      names.push_back(inner.getTrips()->str());
  }
  return names;
}

void SavedValues::supply(LoopOp backward, Activity &activity) {
  // Differentiating the body may have given its own loops more symbols.
  innerSymbols = symbolsBoundWithin(forward);
  DenseSet<Operation *> recomputed = chooseRecomputed();
  SmallVector<Value> values(forward.getBody()->getArguments());
  for (Operation &op : forward.getBody()->without_terminator())
    if (!recomputed.contains(&op))
      llvm::append_range(values, op.getResults());
  SmallVector<std::string> symbols = symbolsToSave();
  constexpr size_t kOperationsToSave = 3;
  Allowance::of(forward.getContext())
      .spendOperations(static_cast<double>(recomputed.size() +
                                           kOperationsToSave * (values.size() + symbols.size())));

  Builder writer(forward.getYield());
  Tensors pieces;
  for (Value value : values) {
    Tensor x = writer.wrap(value);
    bool varies = mentions(x.shape(), innerSymbols);
    pieces.push_back(varies ? reshape(x, x.numElements()) : unsqueeze(x, 0));
    offsetOf(pieces.back().size(0));
  }
  for (const std::string &name : symbols)
    pieces.push_back(writer.sizes(Size::symbol(name)));
  for (const Offset &offset : offsets)
    pieces.push_back(writer.sizes(offset.length));

  Cloner cloner;
  cloner.symbols[forward.getTurn()] = backward.getTurnSize();
  SmallVector<Value> oldResults(forward.getResults());
  forward = appendPieces(forward, valuesOf(pieces));
  for (auto [from, to] : llvm::zip(oldResults, forward.getResults()))
    activity.replace(from, to);

  Operation *first = &backward.getBody()->front();
  Builder outside(backward), reader(first);
  ValueRange joined = forward.getResults().take_back(pieces.size());
  auto rebind = [&](StringRef name, Value perTurn) {
    std::string own = freshSymbol(backward.getBody(), name);
    Tensor value = reshape(rowsOf(reader.wrap(perTurn), backward.getTurnSize(), 1), {});
    BindOp::create(reader.opBuilder(), backward.getLoc(), own, value.value());
    cloner.symbols[name] = Size::symbol(own);
  };
  for (auto [name, perTurn] : llvm::zip(symbols, joined.drop_front(values.size())))
    rebind(name, perTurn);
  for (auto [offset, perTurn] : llvm::zip(offsets, joined.take_back(offsets.size()))) {
    Tensor lengths = outside.wrap(perTurn);
    Tensor ends = cumulate(Combine::Sum, lengths, 0);
    rebind(offset.symbol, (offset.descends ? sum(lengths, 0) - ends : ends - lengths).value());
  }
  auto own = [&](const Size &size) { return substitute(size, cloner.symbols); };
  for (auto [value, piece, all] : llvm::zip(values, pieces, joined)) {
    Tensor rows = rowsOf(reader.wrap(all), own(offsetOf(piece.size(0))), own(piece.size(0)));
    TensorSpec spec{elementOf(value), llvm::map_to_vector<4>(shapeOf(value), own)};
    cloner.values.map(value, reader.create("reshape", rows, {}, spec).value());
  }
  for (Operation &op : *forward.getBody())
    if (recomputed.contains(&op))
      copyUnchecked(cloner, reader.opBuilder(), op);
  redirect(first, cloner);
}

} // namespace doppio
