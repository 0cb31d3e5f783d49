// Batch norm after a convolution is `(conv(x, w) + b) * s + t`. These rules make that
// `conv(x, w * s) + (b * s + t)`, whose products then fold.

#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_FOLDSCALES
#include "passes/Passes.h.inc"

/// The constant that `value` broadcasts, if it varies along the last axis only.
static Value channelConstant(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  Value small = broadcast ? broadcast.getInput() : value;
  Shape shape = shapeOf(small);
  return willFold(small) && (shape.empty() || product(shape) == shape.back()) ? small : nullptr;
}

static Tensor asVector(Builder &builder, Value constant) {
  return reshape(builder.wrap(constant), product(shapeOf(constant)));
}

/// The product with constant weights that gives `value` and nothing else, if there is one. Narrow
/// floats are left alone, since their weights would be rounded a second time.
static Operation *foldableProduct(Value value) {
  Operation *op = value.getDefiningOp();
  bool fits = isa_and_nonnull<ConvOp, MatMulOp>(op) && value.hasOneUse() &&
              isFloat(elementOf(value)) && bytesOf(elementOf(value)) >= 4 &&
              willFold(op->getOperand(1));
  return fits ? op : nullptr;
}

/// Splits `value` as a foldable product plus a channel constant, which may be absent.
static std::pair<Operation *, Value> biasedProduct(Value value) {
  auto add = value.getDefiningOp<AddOp>();
  if (add && value.hasOneUse() && channelConstant(add.getRhs()))
    return {foldableProduct(add.getLhs()), channelConstant(add.getRhs())};
  return {foldableProduct(value), nullptr};
}

static Tensor scaleWeights(MulOp op, Builder &builder) {
  for (unsigned side : {0, 1}) {
    auto [product, bias] = biasedProduct(op->getOperand(side));
    Value factor = product ? channelConstant(op->getOperand(1 - side)) : nullptr;
    std::optional<Array> factors = factor ? tryEvaluate(builder.wrap(factor)) : std::nullopt;
    // An infinite factor would make NaN of a sum of terms with both signs.
    if (!factors || !llvm::all_of(factors->floats(), [](double x) { return std::fabs(x) < 1e8; }))
      continue;
    builder.setLocation(product->getLoc());
    Tensor scale = asVector(builder, factor);
    Tensor y = builder.create(
        product->getName().stripDialect(),
        {builder.wrap(product->getOperand(0)), builder.wrap(product->getOperand(1)) * scale},
        product->getAttrDictionary().getValue());
    return bias ? y + asVector(builder, bias) * scale : y;
  }
  return {};
}

static Tensor joinBiases(AddOp op, Builder &builder) {
  auto [product, bias] = biasedProduct(op.getLhs());
  Value more = product && bias ? channelConstant(op.getRhs()) : nullptr;
  if (!more)
    return {};
  return builder.wrap(product->getResult(0)) + (asVector(builder, bias) + asVector(builder, more));
}

namespace {
struct FoldScales : impl::FoldScalesBase<FoldScales> {
  void runOnOperation() override {
    Rules rules;
    rules.add(scaleWeights);
    rules.add(joinBiases);
    if (failed(rules.apply(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
