#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

static bool provablyNegative(const Size &size) { return boundsOf(size).high < 0; }

/// The result's own shape, with the input's element type.
static TensorSpec movedType(Operation *op) {
  return {elementOf(op->getOperand(0)), shapeOf(op->getResult(0))};
}

/// Folds an operation of which two in a row are one, and which does nothing when the type stays.
template <typename Op>
static OpFoldResult foldChain(Op op) {
  auto inner = op.getInput().template getDefiningOp<Op>();
  Value source = inner ? inner.getInput() : op.getInput();
  if (source.getType() == op.getType())
    return source;
  if (!inner)
    return {};
  op.getInputMutable().assign(source);
  return op.getResult();
}

TensorSpec ReshapeOp::inferType() {
  Size from = product(shapeOf(getInput())), to = product(shapeOf(getResult()));
  if (provablyNegative(from - to) || provablyNegative(to - from))
    fail("{0} has {1} elements, but the new shape {2} has {3}", specOf(getInput()), from,
         toString(shapeOf(getResult())), to);
  return movedType(*this);
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldChain(*this); }

TensorSpec TransposeOp::inferType() {
  TensorSpec input = specOf(getInput());
  Ints sorted(getPermutation());
  llvm::sort(sorted);
  if (sorted != axisRange(0, input.rank()))
    fail("{0} is not a permutation of the {1} axes", toString(toShape(getPermutation())),
         input.rank());
  return {input.element, permute(input.shape, getPermutation())};
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return llvm::is_sorted(getPermutation()) ? getInput() : Value();
  Ints both = permute(Ints(inner.getPermutation()), getPermutation());
  if (llvm::is_sorted(both))
    return inner.getInput();
  setPermutation(both);
  getInputMutable().assign(inner.getInput());
  return getResult();
}

TensorSpec BroadcastOp::inferType() {
  Shape from = shapeOf(getInput()), to = shapeOf(getResult());
  bool fits = from.size() <= to.size();
  for (auto [a, b] : llvm::zip(llvm::reverse(from), llvm::reverse(to)))
    fits &= a == b || a == 1 || !a.isStatic();
  if (!fits)
    fail("{0} cannot be broadcast to {1}", specOf(getInput()), toString(to));
  return movedType(*this);
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType())
    return getInput();
  auto inner = getInput().getDefiningOp<BroadcastOp>();
  if (!inner)
    return {};
  getInputMutable().assign(inner.getInput());
  return getResult();
}

/// The checks that slice and pad share.
template <typename Op>
static TensorSpec stridedType(Op op) {
  auto rank = static_cast<size_t>(rankOf(op.getInput()));
  if (op.getStarts().getSizes().size() != rank || op.getSteps().size() != rank ||
      shapeOf(op.getResult()).size() != rank)
    fail("the starts, the steps and the result must have the input's rank, {0}", rank);
  if (llvm::is_contained(op.getSteps(), 0))
    fail("a step is zero");
  return movedType(op);
}

template <typename Op>
static OpFoldResult foldStrided(Op op) {
  bool same = op.getInput().getType() == op.getType() &&
              llvm::all_of(op.getStarts().getSizes(), [](const Size &s) { return s == 0; }) &&
              llvm::all_of(op.getSteps(), [](int64_t step) { return step == 1; });
  return same ? op.getInput() : Value();
}

TensorSpec SliceOp::inferType() {
  TensorSpec result = stridedType(*this);
  for (auto [size, start, step, count] :
       llvm::zip(shapeOf(getInput()), getStarts().getSizes(), getSteps(), result.shape)) {
    // In a region, a slice that would be out of bounds may be one that never runs.
    if (boundsOf(count).low <= 0 || !start.isStatic() || (*this)->getParentOfType<IfOp>() ||
        (*this)->getParentOfType<LoopOp>())
      continue;
    for (const Size &end : {start, start + (count - 1) * step})
      if (provablyNegative(end) || provablyNegative(size - 1 - end))
        fail("the slice reads element {0} of an axis of size {1}", end, size);
  }
  return result;
}

OpFoldResult SliceOp::fold(FoldAdaptor) { return foldStrided(*this); }

TensorSpec PadOp::inferType() {
  requireSameElement(getInput(), getFill());
  if (rankOf(getFill()) != 0)
    fail("the fill value is {0}, but must have rank 0", specOf(getFill()));
  if (llvm::any_of(getSteps(), [](int64_t step) { return step < 0; }))
    fail("a step is negative");
  return stridedType(*this);
}

OpFoldResult PadOp::fold(FoldAdaptor) { return foldStrided(*this); }

TensorSpec ConcatOp::inferType() {
  if (getInputs().empty())
    fail("there is nothing to join");
  Value first = getInputs().front();
  TensorSpec result = specOf(first);
  requireAxis(getAxis(), result.rank());
  for (Value input : getInputs().drop_front()) {
    requireSameElement(first, input);
    Shape shape = shapeOf(input);
    if (shape.size() == result.shape.size())
      result.shape[getAxis()] = shape[getAxis()] += result.shape[getAxis()];
    if (shape != result.shape)
      fail("{0} and {1} must agree in all sizes but that of axis {2}", specOf(first), specOf(input),
           getAxis());
  }
  return result;
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? getInputs().front() : Value();
}

static TensorSpec gatheredType(Value input, Value indices, int64_t axis) {
  TensorSpec result = specOf(input);
  requireAxis(axis, result.rank());
  if (elementOf(indices) != Element::I64)
    fail("the indices are {0}, but must be i64", specOf(indices));
  Shape inner = shapeOf(indices);
  result.shape.insert(result.shape.erase(result.shape.begin() + axis), inner.begin(), inner.end());
  return result;
}

TensorSpec GatherOp::inferType() { return gatheredType(getInput(), getIndices(), getAxis()); }

TensorSpec ScatterOp::inferType() {
  TensorSpec updates = gatheredType(getInput(), getIndices(), getAxis());
  if (specOf(getUpdates()) != updates)
    fail("the updates are {0}, but must be {1}", specOf(getUpdates()), updates);
  if (getCombine() == Combine::Sum || getCombine() == Combine::Product)
    requireDomain(getInput(), Domain::Number);
  return specOf(getInput());
}

} // namespace doppio::net
