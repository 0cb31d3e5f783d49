#include "ir/Gpu.h"
#include "ir/IndexMap.h"
#include "passes/LongAxes.h"
#include "passes/LongConcats.h"
#include "passes/Passes.h"
#include "passes/Standardized.h"
#include "passes/layout/GpuForms.h"
#include "passes/layout/Taps.h"
#include "passes/layout/TransposedConvolution.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_DECOMPOSE
#include "passes/Passes.h.inc"

/// A kernel computes the statistics of a row once, outside the loops along the row. That needs
/// those loops to be the innermost ones.
static bool areInnermost(ArrayRef<int64_t> axes, ArrayRef<Size> shape) {
  return axes.empty() ||
         llvm::all_of(axisRange(axes.front(), std::ssize(shape)), [&](int64_t axis) {
           return shape[axis] == 1 || llvm::is_contained(axes, axis);
         });
}

static Tensor spellOutSoftmax(SoftmaxOp op, Builder &builder) {
  int64_t axis = op.getAxis();
  if (areInnermost(axis, shapeOf(op)))
    return {};
  Tensor x = widened(builder.wrap(op.getInput()));
  Tensor shifted = x - reduce(Combine::Max, x, axis), e = exp(shifted), total = sum(e, axis);
  return convert(op.getLog() ? shifted - log(total) : e / total, elementOf(op));
}

static Tensor spellOutNormalize(NormalizeOp op, Builder &builder) {
  if (areInnermost(op.getAxes(), shapeOf(op)))
    return {};
  return convert(Standardized(op, builder).y, elementOf(op));
}

/// A few filters for each channel would fill little of a panel, so the channels are repeated and
/// the convolution is a depthwise one.
static Tensor repeatChannels(ConvOp op, Builder &builder) {
  Tensor x = builder.wrap(op.getInput()), filter = builder.wrap(op.getFilter());
  int64_t filters = filter.size(-1).value(), repeats = filters / op.getGroups();
  if (op.getGroups() == 1 || filter.size(-2) != 1 || repeats < 2 || repeats >= 8)
    return {};
  Shape shape = x.shape();
  shape.push_back(repeats);
  Tensor repeated = broadcastTo(unsqueeze(x, -1), shape);
  shape.pop_back();
  shape.back() = filters;
  return conv(reshape(repeated, shape), filter, op.getStrides(), op.getDilations(), filters);
}

/// One column would fill little of a panel.
static Tensor dotProducts(MatMulOp op, Builder &builder) {
  Tensor a = builder.wrap(op.getLhs()), b = builder.wrap(op.getRhs());
  if (b.size(-1) != 1)
    return {};
  return convert(sum(widened(a) * widened(transposeMatrix(b)), -1), a.element());
}

/// Each weight of a depthwise filter sums its own products.
static Tensor depthwiseFilter(ConvFilterOp op, Builder &builder) {
  Shape filter = shapeOf(op), output = shapeOf(op.getOutput());
  size_t spatial = filter.size() - 2;
  Size repeats = floorDiv(filter.back(), op.getGroups());
  if (op.getGroups() == 1 || filter[spatial] != 1 || repeats.value() >= 8)
    return {};
  Ints summed;
  Shape pixels{output.front()};
  for (size_t axis = 0; axis < spatial; ++axis) {
    summed.push_back(std::ssize(pixels));
    pixels.append({output[axis + 1], 1});
  }
  pixels.append({op.getGroups(), repeats});
  Tensor taps = widened(unsqueeze(unfoldTaps(op, builder, filter, output), -1));
  Tensor products = taps * widened(reshape(builder.wrap(op.getOutput()), pixels));
  // An image at a time, which stays in the cache for all taps.
  return convert(sum(sum(products, summed), 0), elementOf(op));
}

/// A long sum down the columns has little to share between threads, and passes over the memory once
/// for each few columns. Summing each image first cures both.
static Tensor sumInTwoSteps(ReduceOp op, Builder &builder) {
  Shape shape = shapeOf(op.getInput());
  Ints axes = longAxesOf(shape, op.getAxes());
  if (axes.size() < 2 || axes.back() == std::ssize(shape) - 1 || bytesOf(elementOf(op)) < 4 ||
      axes.front() != 0 || product(permute(shape, ArrayRef(axes).drop_front())).estimate() < 32)
    return {};
  Tensor x = builder.wrap(op.getInput());
  return reduce(op.getCombine(), reduce(op.getCombine(), x, ArrayRef(axes).drop_front()),
                axes.front());
}

static Tensor concatInGroups(ConcatOp op, Builder &builder) {
  if (op.getInputs().size() <= kMostConcatInputs)
    return {};
  Tensors inputs = builder.wrapAll(op.getInputs()), groups;
  for (size_t first = 0; first < inputs.size(); first += kMostConcatInputs)
    groups.push_back(
        concat(ArrayRef(inputs).drop_front(first).take_front(kMostConcatInputs), op.getAxis()));
  return concat(groups, op.getAxis());
}

static Tensor dropStopGradient(StopGradientOp op, Builder &builder) {
  return builder.wrap(op.getInput());
}

/// No kernel is needed to write no elements.
static Tensor dropEmpty(Operation *op, Builder &builder) {
  TensorSpec spec = specOf(op->getResult(0));
  if (isa<ConstantOp, BroadcastOp, ReshapeOp>(op) || !llvm::is_contained(spec.shape, 0))
    return {};
  return builder.full(spec.shape, 0, spec.element);
}

namespace {
struct Decompose : impl::DecomposeBase<Decompose> {
  void runOnOperation() override {
    Rules rules;
    rules.add(dropEmpty);
    rules.add(dropStopGradient);
    rules.add(decomposeConvTranspose);
    rules.add(spellOutSoftmax);
    rules.add(spellOutNormalize);
    rules.add(repeatChannels);
    rules.add(dotProducts);
    rules.add(depthwiseFilter);
    rules.add(sumInTwoSteps);
    rules.add(concatInGroups);
    if (isForGpu(getOperation()))
      addGpuRules(rules);
    if (failed(rules.apply(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
