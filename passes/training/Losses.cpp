// Each loss is PyTorch's of that name, with the mean as its reduction.

#include "ir/Error.h"
#include "passes/training/Request.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

static constexpr int64_t kIgnoredLabel = -100;

static Tensor meanOfAll(const Tensor &x) { return reshape(mean(x, axisRange(0, x.rank())), {}); }

/// The classes lie along the last axis of a matrix or a sequence, and along axis 1 of an image. A
/// model that ends in a softmax says where they lie, and the loss takes its logits.
static Tensor crossEntropy(Signature &signature, Tensor logits) {
  if (logits.rank() == 0)
    fail("cross-entropy needs a result with an axis of classes, not {0}", logits.spec());
  Builder &builder = signature.builder;
  int64_t axis = logits.rank() > 3 ? 1 : logits.rank() - 1;
  Value source = logits.value();
  while (source.getDefiningOp<ReshapeOp>())
    source = source.getDefiningOp()->getOperand(0);
  if (auto last = source.getDefiningOp<SoftmaxOp>()) {
    bool keepsShape = source.getType() == logits.value().getType();
    axis = keepsShape ? last.getAxis() : axis;
    logits = withTypeOf(builder.wrap(last.getInput()), logits.value());
  }
  Tensor scores = logSoftmax(moveAxis(logits, axis, -1), -1);
  Shape shape = scores.shape();
  Size classes = shape.pop_back_val();
  Tensor labels = signature.addInput("labels", {Element::I64, shape});
  Tensor counts = notEqual(labels, kIgnoredLabel);
  builder.check(~counts | ((labels >= 0) & (labels < classes)),
                "a value of the input 'labels' is not one of the " + classes.str() + " classes");
  Tensor chosen = select(equal(unsqueeze(labels, -1), builder.iota(classes)), scores, 0);
  return -reduceAll(Combine::Sum, chosen) /
         convert(reduceAll(Combine::Sum, convert(counts, Element::I32)), logits.element());
}

/// On logits. A model that ends in a sigmoid gives those of that.
static Tensor binaryCrossEntropy(Signature &signature, Tensor x) {
  Value source = x.value();
  while (source.getDefiningOp<ReshapeOp>())
    source = source.getDefiningOp()->getOperand(0);
  if (auto last = source.getDefiningOp<SigmoidOp>())
    x = withTypeOf(signature.builder.wrap(last.getInput()), x.value());
  Tensor targets = signature.addInput("targets", x.spec());
  // log(1 + e^x) - t x, written so that its derivative is right at 0 too.
  Tensor positive = x > 0;
  return meanOfAll(select(positive, x, 0) + log1p(exp(select(positive, -x, x))) - targets * x);
}

Tensor addLoss(Signature &signature, StringRef function) {
  auto results = signature.results();
  if (results.size() != 1)
    fail("--loss-fn needs a model with one result, but this has {0}; choose one with --output",
         results.size());
  Tensor y = signature.builder.wrap(results.front().second);
  if (!isFloat(y.element()))
    fail("--loss-fn needs a float result, but '{0}' is {1}", results.front().first, y.spec());
  if (function == "cross-entropy")
    return crossEntropy(signature, y);
  if (function == "bce")
    return binaryCrossEntropy(signature, y);
  if (function != "mse")
    fail("there is no loss '{0}'; there are cross-entropy, mse and bce", function);
  Tensor error = y - signature.addInput("targets", y.spec());
  return meanOfAll(error * error);
}

} // namespace doppio
