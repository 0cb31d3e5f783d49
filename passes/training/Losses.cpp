// Each loss is PyTorch's of that name, with the mean as its reduction.

#include "passes/training/Losses.h"

#include "ir/Error.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

static constexpr int64_t kIgnoredLabel = -100;

static Tensor meanOfAll(const Tensor &x) { return reshape(mean(x, axisRange(0, x.rank())), {}); }

/// The operations that only rearrange, pick from or convert the result of the model's last real
/// one, in order.
static SmallVector<Operation *> trailingMoves(Value &value) {
  SmallVector<Operation *> moves;
  while (isa_and_nonnull<ReshapeOp, TransposeOp, SliceOp, GatherOp, ConvertOp>(
             value.getDefiningOp()) &&
         isFloat(elementOf(value.getDefiningOp()->getOperand(0)))) {
    moves.push_back(value.getDefiningOp());
    value = moves.back()->getOperand(0);
  }
  return llvm::to_vector(llvm::reverse(moves));
}

/// Throws if `y` is made of the results of an `Activation`, which the loss would apply again.
template <typename Activation>
static void requireLogits(Value y, StringRef activation) {
  SetVector<Value> sources;
  sources.insert(y);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (isa_and_nonnull<Activation>(op))
      fail("--loss-fn needs logits, but the result has been clipped, joined or repeated behind a "
           "{0}; "
           "name the value before that with --output",
           activation);
    if (op && isFloat(elementOf(sources[next])) &&
        (isMovement(op) || isa<ConvertOp, ClampOp, MaxOp, MinOp>(op)))
      sources.insert_range(op->getOperands());
  }
}

/// The same moves on `x`, which keeps its element type.
static Tensor replay(ArrayRef<Operation *> moves, Tensor x) {
  for (Operation *op : moves) {
    if (isa<ConvertOp>(op))
      continue;
    Tensors operands = x.builder().wrapAll(op->getOperands());
    operands.front() = x;
    x = x.builder().create(op->getName().stripDialect(), operands,
                           op->getAttrDictionary().getValue(),
                           TensorSpec{x.element(), shapeOf(op->getResult(0))});
  }
  return x;
}

/// Where `axis` of the move's operand is in its result. Nothing unless it stays whole.
static std::optional<int64_t> axisAfter(Operation *move, int64_t axis) {
  Shape from = shapeOf(move->getOperand(0)), to = shapeOf(move->getResult(0));
  if (auto transposed = dyn_cast<TransposeOp>(move))
    return invertPermutation(transposed.getPermutation())[axis];
  if (auto picked = dyn_cast<GatherOp>(move)) {
    if (axis == picked.getAxis())
      return std::nullopt;
    return axis < picked.getAxis() ? axis : axis + rankOf(picked.getIndices()) - 1;
  }
  if (!isa<ReshapeOp>(move))
    return from[axis] == to[axis] ? std::optional(axis) : std::nullopt;
  for (int64_t other : axisRange(0, std::ssize(to)))
    if (to[other] == from[axis] &&
        product(ArrayRef(to).drop_front(other)) == product(ArrayRef(from).drop_front(axis)))
      return other;
  return std::nullopt;
}

static int64_t followAxis(ArrayRef<Operation *> moves, int64_t axis) {
  for (Operation *move : moves) {
    std::optional<int64_t> next = axisAfter(move, axis);
    if (!next)
      fail("the model reshapes or cuts the axis of its last softmax, so the classes lie along no "
           "axis of the result");
    axis = *next;
  }
  return axis;
}

/// The classes lie along the last axis of a matrix or a sequence, and along axis 1 of an image. A
/// model that ends in a softmax says where they lie, and the loss takes its logits.
static Tensor crossEntropy(Signature &signature, const Tensor &y) {
  if (y.rank() == 0)
    fail("cross-entropy needs a result with an axis of classes, not {0}", y.spec());
  Builder &builder = signature.builder;
  Tensor logits = y;
  int64_t axis = y.rank() > 3 ? 1 : y.rank() - 1;
  Value source = y.value();
  SmallVector<Operation *> moves = trailingMoves(source);
  if (auto last = source.getDefiningOp<SoftmaxOp>()) {
    logits = replay(moves, builder.wrap(last.getInput()));
    axis = followAxis(moves, last.getAxis());
  } else {
    requireLogits<SoftmaxOp>(source, "softmax");
  }
  Tensor scores = logSoftmax(moveAxis(widened(logits), axis, -1), -1);
  Shape shape = scores.shape();
  Size classes = shape.pop_back_val();
  if (classes == 1)
    fail("cross-entropy over one class is always 0; for a single logit, use --loss-fn bce");
  Tensor labels = signature.addInput("labels", {Element::I64, shape});
  Tensor counts = notEqual(labels, kIgnoredLabel);
  builder.check(~counts | ((labels >= 0) & (labels < classes)),
                "a value of the input 'labels' is not one of the " + classes.str() + " classes");
  Tensor chosen = select(equal(unsqueeze(labels, -1), builder.iota(classes)), scores, 0);
  Tensor count = convert(reduceAll(Combine::Sum, convert(counts, Element::I32)), scores.element());
  return -reduceAll(Combine::Sum, chosen) / count;
}

/// On logits. A model that ends in a sigmoid gives those of that.
static Tensor binaryCrossEntropy(Signature &signature, const Tensor &y) {
  Value source = y.value();
  SmallVector<Operation *> moves = trailingMoves(source);
  auto last = source.getDefiningOp<SigmoidOp>();
  if (!last)
    requireLogits<SigmoidOp>(source, "sigmoid");
  Tensor x = widened(last ? replay(moves, signature.builder.wrap(last.getInput())) : y);
  Tensor targets = convert(signature.addInput("targets", y.spec()), x.element());
  // log(1 + e^x) - t x, written so that its derivative is right at 0 too.
  Tensor positive = x > 0;
  return meanOfAll(select(positive, x, 0) + log1p(exp(select(positive, -x, x))) - targets * x);
}

Tensor addLoss(Signature &signature, StringRef function) {
  auto results = signature.visibleResults();
  if (results.size() != 1)
    fail("--loss-fn needs a model with one result, but this has {0}; choose one with --output",
         results.size());
  Tensor y = signature.builder.wrap(results.front().second);
  if (!isFloat(y.element()))
    fail("--loss-fn needs a float result, but '{0}' is {1}", results.front().first, y.spec());
  if (function == "cross-entropy")
    return convert(crossEntropy(signature, y), y.element());
  if (function == "bce")
    return convert(binaryCrossEntropy(signature, y), y.element());
  if (function != "mse")
    fail("there is no loss '{0}'; there are cross-entropy, mse and bce", function);
  Tensor error = widened(y) - widened(signature.addInput("targets", y.spec()));
  return convert(meanOfAll(error * error), y.element());
}

} // namespace doppio
