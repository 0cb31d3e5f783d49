// Rules for products and scatters, which mostly find their work in gradients.

#include "passes/LongConcats.h"
#include "passes/simplify/Rules.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// (a b)' = b' a', where that saves moving the largest of the three.
static Tensor transposeFactors(TransposeOp op, Builder &builder) {
  auto product = op.getInput().getDefiningOp<MatMulOp>();
  if (!product || !product->hasOneUse() || op.getPermutation() != ArrayRef<int64_t>{1, 0} ||
      !product.getLhs().getDefiningOp<TransposeOp>())
    return {};
  return matmul(transposeMatrix(builder.wrap(product.getRhs())),
                transposeMatrix(builder.wrap(product.getLhs())));
}

/// Convolves only where the result is kept.
static Tensor cropBeforeConv(SliceOp op, Builder &builder) {
  auto product = op.getInput().getDefiningOp<ConvOp>();
  if (!product || !product->hasOneUse() || shapeOf(op).back() != shapeOf(product).back() ||
      llvm::any_of(op.getSteps(), [](int64_t step) { return step != 1; }) ||
      !product.getInput().getDefiningOp<PadOp>() || llvm::is_contained(shapeOf(op), 0))
    return {};
  Tensor x = builder.wrap(product.getInput()), filter = builder.wrap(product.getFilter());
  Shape starts(op.getStarts().getSizes()), shape = shapeOf(op);
  shape.back() = x.size(-1);
  for (auto [axis, stride, dilation] :
       llvm::enumerate(product.getStrides(), product.getDilations())) {
    if (stride != 1)
      return {};
    shape[axis + 1] += (filter.spec().shape[axis] - 1) * dilation;
  }
  return conv(stridedSlice(x, starts, op.getSteps(), shape), filter, product.getStrides(),
              product.getDilations(), product.getGroups());
}

/// x + scatter(0, i, u) = scatter(x, i, u), which touches only the updated rows.
static Tensor scatterIntoAddend(AddOp op, Builder &builder) {
  for (unsigned side : {1, 0}) {
    auto sparse = op->getOperand(side).getDefiningOp<ScatterOp>();
    if (sparse && sparse->hasOneUse() && sparse.getCombine() == Combine::Sum &&
        splatOf(sparse.getInput()) == 0)
      return scatter(Combine::Sum, builder.wrap(op->getOperand(1 - side)),
                     builder.wrap(sparse.getIndices()), builder.wrap(sparse.getUpdates()),
                     sparse.getAxis());
  }
  return {};
}

static Tensor joinScatters(ScatterOp op, Builder &builder) {
  auto inner = op.getInput().getDefiningOp<ScatterOp>();
  if (!inner || !inner->hasOneUse() || inner.getCombine() != op.getCombine() ||
      inner.getAxis() != op.getAxis() || inner->getBlock() != op->getBlock())
    return {};
  Tensors indices, updates;
  for (ScatterOp part : {inner, op}) {
    Shape shape = shapeOf(op);
    shape[op.getAxis()] = product(shapeOf(part.getIndices()));
    indices.push_back(reshape(builder.wrap(part.getIndices()), shape[op.getAxis()]));
    updates.push_back(reshape(builder.wrap(part.getUpdates()), shape));
  }
  return scatter(op.getCombine(), builder.wrap(inner.getInput()), concat(indices, 0),
                 concat(updates, op.getAxis()), op.getAxis());
}

/// The one axis along which `op` pads, if it does so with zeros, and drops nothing.
static std::optional<int64_t> zeroPaddedAxis(PadOp op) {
  if (!op || !op->hasOneUse() || splatOf(op.getFill()) != 0)
    return std::nullopt;
  std::optional<int64_t> found;
  for (auto [axis, start, step, from, to] : llvm::enumerate(
           op.getStarts().getSizes(), op.getSteps(), shapeOf(op.getInput()), shapeOf(op))) {
    if (start == 0 && step == 1 && from == to)
      continue;
    if (found || step != 1 || !provablyNonNegative(start) ||
        !provablyNonNegative(to - start - from))
      return std::nullopt;
    found = axis;
  }
  return found;
}

/// The gradient of a tensor that is cut into slices is a sum of pads. If they tile it, it is their
/// concatenation, and each element is computed once and with no condition.
static Tensor concatPads(AddOp op, Builder &builder) {
  SmallVector<PadOp> pads;
  // The nearest terms come first, so that a long sum of something else is given up at once.
  for (SmallVector<AddOp> sums{op}; !sums.empty();) {
    for (Value term : sums.pop_back_val()->getOperands()) {
      if (auto add = term.getDefiningOp<AddOp>(); add && add->hasOneUse())
        sums.push_back(add);
      else if (zeroPaddedAxis(term.getDefiningOp<PadOp>()))
        pads.push_back(term.getDefiningOp<PadOp>());
      else
        return {};
    }
  }
  int64_t axis = *zeroPaddedAxis(pads.front());
  Tensors parts;
  Size end = 0;
  while (!pads.empty()) {
    PadOp *next =
        llvm::find_if(pads, [&](PadOp pad) { return pad.getStarts().getSizes()[axis] == end; });
    if (next == pads.end() || zeroPaddedAxis(*next) != axis)
      return {};
    parts.push_back(builder.wrap(next->getInput()));
    end += parts.back().size(axis);
    pads.erase(next);
  }
  return end == shapeOf(op)[axis] ? concat(parts, axis) : Tensor();
}

static Tensor flattenConcats(ConcatOp op, Builder &builder) {
  Tensors inputs;
  for (Value input : op.getInputs()) {
    auto inner = input.getDefiningOp<ConcatOp>();
    bool isPart = inner && inner->hasOneUse() && inner.getAxis() == op.getAxis() &&
                  inner->getBlock() == op->getBlock();
    inputs.append(builder.wrapAll(isPart ? ValueRange(inner.getInputs()) : ValueRange(input)));
  }
  return inputs.size() > op.getInputs().size() && inputs.size() <= kMostConcatInputs
             ? concat(inputs, op.getAxis())
             : Tensor();
}

void addLinearRules(Rules &rules) {
  rules.add(transposeFactors);
  rules.add(cropBeforeConv);
  rules.add(scatterIntoAddend);
  rules.add(joinScatters);
  rules.add(concatPads);
  rules.add(flattenConcats);
}

} // namespace doppio
