#include "codegen/element/ElementEmitter.h"

#include "codegen/element/Arithmetic.h"
#include "ir/Error.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

Value ElementEmitter::emit(Value tensor, ArrayRef<Size> index) {
  if (Value element = given.lookup(tensor))
    return element;
  Shape key(index);
  if (afterGiven.contains(tensor))
    key.push_back(token);
  return nest.memoize(tensor.getAsOpaquePointer(), key, [&] {
    if (Operation *op = tensor.getDefiningOp())
      return emitOperation(op, index);
    auto [buffer, offset] = locate(tensor, index);
    return load(nest, buffer, offset);
  });
}

void ElementEmitter::emitInto(ArrayRef<Buffer> buffers, ValueRange tensors, ArrayRef<Size> index) {
  Values values = llvm::map_to_vector(tensors, [&](Value x) { return emit(x, index); });
  Size offset = linearize(index, shapeOf(tensors.front()));
  for (auto [buffer, value] : llvm::zip(buffers, values))
    store(nest, buffer, offset, value);
}

std::pair<BlockArgument, Size> sourceOf(Value tensor, ArrayRef<Size> index) {
  if (auto input = dyn_cast<BlockArgument>(tensor))
    return {input, linearize(index, shapeOf(input))};
  Operation *op = tensor.getDefiningOp();
  if (!isa<TransposeOp, SliceOp, BroadcastOp>(op))
    fail("a product in a kernel cannot read the result of {0}", op->getName());
  return sourceOf(op->getOperand(0), operandIndex(op->getOpOperand(0), index, {}));
}

std::pair<Buffer, Size> ElementEmitter::locate(Value tensor, ArrayRef<Size> index) {
  auto [input, offset] = sourceOf(tensor, index);
  return {{inputs[input.getArgNumber()], elementOf(input)}, offset};
}

void ElementEmitter::withElement(Value tensor, Value element, function_ref<void()> body) {
  given[tensor] = element;
  for (Operation &op : *tensor.getParentBlock())
    if (llvm::any_of(op.getOperands(),
                     [&](Value x) { return x == tensor || afterGiven.contains(x); }))
      afterGiven.insert_range(op.getResults());
  nest.withToken([&](const Size &own) {
    token = own;
    body();
  });
  given.erase(tensor);
}

Value ElementEmitter::emitOperand(Operation *op, unsigned number, ArrayRef<Size> index,
                                  ArrayRef<Size> inner) {
  return emit(op->getOperand(number), operandIndex(op->getOpOperand(number), index, inner));
}

Value ElementEmitter::emitSizes(SizesOp op, ArrayRef<Size> index) {
  Size position = linearize(index, shapeOf(op));
  Value chosen = nest.integer(0);
  for (auto [number, size] : llvm::enumerate(op.getValues().getSizes())) {
    Value x[] = {nest.compare(Predicate::Eq, position, static_cast<int64_t>(number)),
                 nest.evaluate(size), chosen};
    nest.unify(x);
    chosen = nest.create<arith::SelectOp>(x[0], x[1], x[2]);
  }
  return emitConvert(nest, chosen, Element::I64, elementOf(op));
}

/// One element of `op`, which is `then` where all conditions hold.
Value ElementEmitter::emitIf(ArrayRef<Condition> conditions, Operation *op, ArrayRef<Size> index,
                             function_ref<Value()> then, function_ref<Value()> otherwise) {
  Value all;
  for (const auto &[low, high] : conditions) {
    if (boundsOf(high - low).high < 0 || provablyNonNegative(low - high - 1))
      return otherwise();
    if (provablyNonNegative(high - low))
      continue;
    Value holds = nest.compare(Predicate::Le, low, high);
    all = all ? emitUniform(nest, "and", Element::Bool, {all, holds}) : holds;
  }
  if (!all)
    return then();
  Type type = registerType(elementOf(op->getResult(0)), nest.context());
  return nest.choose(all, nest.varies(index) ? VectorType::get(nest.lanes().width, type) : type,
                     then, otherwise);
}

/// Conditions that are alike in all lanes, and hold only if the given ones hold in each. Nothing if
/// those are alike already, or not linear in the lane.
auto ElementEmitter::forAllLanes(ArrayRef<Condition> conditions) const
    -> std::optional<SmallVector<Condition>> {
  const Lanes &lanes = nest.lanes();
  SmallVector<Condition> whole;
  bool anyVaries = false;
  for (const auto &[low, high] : conditions) {
    Size room = high - low;
    if (nest.varies(room)) {
      std::optional<Size> slope = room.coefficientOf(lanes.variable);
      if (!slope || !slope->isStatic() || nest.varies(room - *slope * lanes.variable))
        return std::nullopt;
      room += *slope * (Size(slope->value() < 0 ? lanes.width - 1 : 0) - lanes.variable);
      anyVaries = true;
    }
    whole.push_back({0, room});
  }
  return anyVaries && !lanes.mask ? std::optional(whole) : std::nullopt;
}

static bool isPlainLoad(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return !op || (isa<ReshapeOp, TransposeOp, SliceOp>(op) && isPlainLoad(op->getOperand(0)));
}

Value ElementEmitter::emitPad(PadOp op, ArrayRef<Size> index) {
  auto fill = [&] { return emitOperand(op, 1, index); };
  SmallVector<Condition> conditions;
  for (auto [i, start, step, from, to] : llvm::zip(index, op.getStarts().getSizes(), op.getSteps(),
                                                   shapeOf(op.getInput()), shapeOf(op))) {
    Size offset = i - start, last = (from - 1) * step;
    if (from == 0)
      return fill();
    if (!provablyNonNegative(-start))
      conditions.push_back({0, offset});
    if (!provablyNonNegative(start + last + 1 - to))
      conditions.push_back({offset, last});
    conditions.push_back({mod(offset, step), 0});
  }
  auto inside = [&] { return emitOperand(op, 0, index); };
  auto masked = [&] { return emitIf(conditions, op, index, inside, fill); };
  // Most vectors lie wholly inside, and a plain load is small enough to emit twice.
  std::optional<SmallVector<Condition>> whole = forAllLanes(conditions);
  return whole && isPlainLoad(op.getInput()) ? emitIf(*whole, op, index, inside, masked) : masked();
}

Value ElementEmitter::emitGather(GatherOp op, ArrayRef<Size> index) {
  Size size = innerExtents(op).front();
  Shape at = operandIndex(op->getOpOperand(1), index, {});
  Value position = nest.memoize(op.getOperation(), at, [&] {
    return emitUniform(nest, "clamp", Element::I64,
                       {emit(op.getIndices(), at), nest.integer(0), nest.evaluate(size - 1)});
  });
  return emitOperand(op, 0, index, nest.bind(position, size));
}

Value ElementEmitter::emitOperation(Operation *op, ArrayRef<Size> index) {
  if (isElementwise(op)) {
    Values operands;
    for (unsigned number = 0; number < op->getNumOperands(); ++number)
      operands.push_back(emitOperand(op, number, index));
    return emitElementwise(nest, op, operands);
  }
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](ConstantOp op) {
        auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
        if (!splat)
          fail("a constant in a kernel must have equal elements");
        return emitConstant(nest, Array::from(splat.resizeSplat(splat.getType().clone({1}))));
      })
      .Case([&](IotaOp) { return nest.evaluate(index.front()); })
      .Case([&](SizesOp op) { return emitSizes(op, index); })
      .Case<ReshapeOp, TransposeOp, BroadcastOp, SliceOp, UnfoldOp>(
          [&](Operation *op) { return emitOperand(op, 0, index); })
      .Case([&](PadOp op) { return emitPad(op, index); })
      .Case([&](GatherOp op) { return emitGather(op, index); })
      .Case<ReduceOp, PoolOp, FoldOp, ConvOp>(
          [&](Operation *op) { return emitReduction(op, index); })
      .Case([&](SoftmaxOp op) { return emitSoftmax(op, index); })
      .Case([&](NormalizeOp op) { return emitNormalize(op, index); })
      .Default([](Operation *op) -> Value {
        fail("{0} cannot be computed at this place in a kernel", op->getName());
      });
}

} // namespace doppio::codegen
