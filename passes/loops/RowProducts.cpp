#include "ir/Symbols.h"
#include "passes/Rewriting.h"
#include "passes/loops/Hoist.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
namespace {

/// The values of a loop's body that can be computed for all turns at once, with the turn as a new
/// first axis.
class Rows {
public:
  explicit Rows(LoopOp loop);

  /// The last of each chain that holds a product.
  SmallVector<Value> worthHoisting() const;
  Tensor forAllTurns(Builder &builder, Value value);

private:
  bool isOutside(Value value) const { return value.getParentBlock() != body; }
  std::optional<int64_t> turnAxis(SliceOp slice) const;
  bool canBatch(Operation *op) const;
  Tensor batch(Builder &builder, Operation *op);

  Block *body;
  Size turn, turns;
  llvm::StringSet<> inner;
  SetVector<Value> rows;
  DenseMap<Value, Tensor> batched;
};

} // namespace

Rows::Rows(LoopOp loop)
    : body(loop.getBody()), turn(loop.getTurnSize()), turns(loop.getMaxTurns()),
      inner(symbolsBoundWithin(loop)) {
  if (loop.getTrips())
    return;
  for (Operation &op : *body)
    if (canBatch(&op))
      rows.insert(op.getResult(0));
}

/// The axis along which the slice takes one element that moves steadily with the turn.
std::optional<int64_t> Rows::turnAxis(SliceOp slice) const {
  std::optional<int64_t> found;
  for (auto [axis, start, size] : llvm::enumerate(slice.getStarts().getSizes(), shapeOf(slice))) {
    if (!mentions(start, inner))
      continue;
    std::optional<Size> step = start.coefficientOf(turn);
    if (found || size != 1 || !step || !step->isStatic() || mentions(start - *step * turn, inner))
      return std::nullopt;
    found = axis;
  }
  return found;
}

bool Rows::canBatch(Operation *op) const {
  if (!isa<Primitive>(op) || op->getNumOperands() == 0 ||
      mentions(shapeOf(op->getResult(0)), inner))
    return false;
  Value first = op->getOperand(0);
  if (auto slice = dyn_cast<SliceOp>(op))
    return isOutside(first) && turnAxis(slice);
  if (auto gather = dyn_cast<GatherOp>(op))
    return gather.getAxis() == 0 && isOutside(first) && rows.contains(gather.getIndices());
  if (auto product = dyn_cast<MatMulOp>(op))
    return rows.contains(first) && isOutside(product.getRhs()) && rankOf(product.getRhs()) == 2;
  return (isElementwise(op) || isa<ReshapeOp, TransposeOp>(op)) &&
         llvm::all_of(op->getOperands(), [&](Value x) { return isOutside(x) || rows.contains(x); });
}

SmallVector<Value> Rows::worthHoisting() const {
  DenseSet<Value> afterProduct;
  for (Value value : rows)
    if (Operation *op = value.getDefiningOp();
        isa<MatMulOp>(op) ||
        llvm::any_of(op->getOperands(), [&](Value x) { return afterProduct.contains(x); }))
      afterProduct.insert(value);
  return llvm::filter_to_vector(rows, [&](Value value) {
    return afterProduct.contains(value) && llvm::any_of(value.getUsers(), [&](Operation *user) {
             return user->getNumResults() != 1 || !rows.contains(user->getResult(0));
           });
  });
}

Tensor Rows::batch(Builder &builder, Operation *op) {
  builder.setLocation(op->getLoc());
  TensorSpec spec = specOf(op->getResult(0));
  spec.shape.insert(spec.shape.begin(), turns);
  if (auto row = dyn_cast<SliceOp>(op)) {
    int64_t axis = *turnAxis(row);
    Shape starts(row.getStarts().getSizes()), shape = shapeOf(row);
    Ints steps(row.getSteps());
    int64_t step = starts[axis].coefficientOf(turn)->value();
    Tensor all = slice(builder.wrap(row.getInput()), axis, starts[axis] - step * turn, turns, step);
    starts[axis] = 0;
    steps[axis] = 1;
    shape[axis] = turns;
    return reshape(moveAxis(stridedSlice(all, starts, steps, shape), axis, 0), spec.shape);
  }
  Tensors operands;
  for (Value operand : op->getOperands())
    operands.push_back(isOutside(operand) ? builder.wrap(operand) : forAllTurns(builder, operand));
  builder.setLocation(op->getLoc());
  // All turns share a product's matrix and a gather's table. Other operands get the turn's axis.
  for (auto [operand, source] : llvm::zip(operands, op->getOperands()))
    if (isOutside(source) && !isa<MatMulOp, GatherOp>(op)) {
      Shape shape = operand.shape();
      shape.insert(shape.begin(), turns);
      operand = broadcastTo(operand, shape);
    }
  if (auto transposed = dyn_cast<TransposeOp>(op)) {
    Ints permutation{0};
    for (int64_t axis : transposed.getPermutation())
      permutation.push_back(axis + 1);
    return transpose(operands.front(), permutation);
  }
  return builder.create(op->getName().stripDialect(), operands, op->getAttrDictionary().getValue(),
                        spec);
}

Tensor Rows::forAllTurns(Builder &builder, Value value) {
  if (Tensor known = batched.lookup(value))
    return known;
  Tensor made = batch(builder, value.getDefiningOp());
  return batched[value] = made;
}

bool hasRowProducts(LoopOp loop) { return !Rows(loop).worthHoisting().empty(); }

void hoistRowProducts(LoopOp loop) {
  Rows rows(loop);
  Builder outside(loop);
  SmallVector<Value> chosen = rows.worthHoisting();
  auto joined =
      llvm::map_to_vector(chosen, [&](Value value) { return rows.forAllTurns(outside, value); });
  for (auto [value, all] : llvm::zip(chosen, joined)) {
    Builder inside(value.getDefiningOp());
    Shape starts(all.rank(), 0), shape = all.shape();
    starts.front() = loop.getTurnSize();
    shape.front() = 1;
    Tensor row = stridedSlice(inside.wrap(all.value()), starts, Ints(all.rank(), 1), shape);
    value.replaceAllUsesWith(withTypeOf(row, value).value());
  }
}

} // namespace doppio
