#include "ir/Error.h"
#include "ir/Locations.h"
#include "ir/Storage.h"
#include "ir/Symbols.h"
#include "ir/Tiling.h"
#include "passes/training/Optimizers.h"
#include "passes/training/State.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_UPDATE
#include "passes/Passes.h.inc"

namespace {
struct Gradient {
  OptimizeOp op;
  /// Dense, or else one row for each of `rows`, which are distinct or -1.
  Value values, rows;
};
} // namespace

/// Writes where `value` is first known.
static Builder &behind(Builder &builder, Value value) {
  builder.opBuilder().setInsertionPointAfterValue(value);
  return builder;
}

/// If the gradient is a few rows of a table, sums those that repeat, and leaves it sparse.
static void keepSparse(Builder &builder, Gradient &gradient) {
  auto sparse = gradient.values.getDefiningOp<ScatterOp>();
  if (!sparse || sparse.getCombine() != Combine::Sum || sparse.getAxis() != 0 ||
      splatOf(sparse.getInput()) != 0)
    return;
  Shape shape = shapeOf(sparse);
  Size count = product(shapeOf(sparse.getIndices())), size = std::exchange(shape.front(), count);
  if (count.isStatic() && 2 * count.estimate() > size.estimate())
    return;
  Tensor ids = reshape(behind(builder, sparse).wrap(sparse.getIndices()), count);
  Tensor order = argsort(ids, 0), sorted = gather(ids, order, 0);
  Tensor previous = stridedPad(sorted, {1}, {1}, count, INT64_MIN);
  Tensor slots = cumulate(Combine::Sum, convert(notEqual(sorted, previous), Element::I64), 0) - 1;
  Tensor rows = gather(reshape(builder.wrap(sparse.getUpdates()), shape), order, 0);
  gradient.rows = scatter(Combine::Replace, builder.full(count, -1, Element::I64), slots,
                          select(sorted < size, sorted, -1), 0)
                      .value();
  gradient.values =
      scatter(Combine::Sum, builder.full(shape, 0, rows.element()), slots, rows, 0).value();
}

/// Averages the gradients over all ranks, a bucket at a time in the order in which they are known.
/// Each bucket ends in a 1, whose sum is the number of ranks.
static void averageOverRanks(Builder &builder, MutableArrayRef<Gradient> gradients) {
  constexpr int64_t kBucketBytes = 8 << 20;
  while (!gradients.empty()) {
    Element element = computeElement(elementOf(gradients.front().values));
    size_t count = 0;
    for (int64_t bytes = 0; count < gradients.size() && bytes < kBucketBytes &&
                            computeElement(elementOf(gradients[count].values)) == element;
         ++count)
      bytes += specOf(gradients[count].values).bytes().value();
    MutableArrayRef<Gradient> bucket = gradients.take_front(count);
    gradients = gradients.drop_front(count);

    behind(builder, bucket.back().values);
    Tensors parts;
    for (const Gradient &gradient : bucket)
      parts.push_back(reshape(convert(builder.wrap(gradient.values), element),
                              product(shapeOf(gradient.values))));
    parts.push_back(builder.full({1}, 1, element));
    Value joined = concat(parts, 0).value();
    Tensor total = builder.wrap(AllReduceOp::create(builder.opBuilder(), builder.location(),
                                                    joined.getType(), joined, nullptr));
    Tensor share = 1 / reshape(slice(total, 0, total.size(0) - 1, 1), {});
    Size start = 0;
    for (auto [gradient, part] : llvm::zip(bucket, parts)) {
      gradient.values =
          (reshape(slice(total, 0, start, part.size(0)), shapeOf(gradient.values)) * share).value();
      start += part.size(0);
    }
  }
}

/// Scales all gradients so that their joint norm is at most `limit`.
static void clip(Builder &builder, MutableArrayRef<Gradient> gradients, double limit) {
  Tensors squares;
  for (const Gradient &gradient : gradients) {
    Tensor g = behind(builder, gradient.values).wrap(gradient.values);
    g = convert(g, computeElement(g.element()));
    squares.push_back(convert(reduceAll(Combine::Sum, g * g), Element::F64));
  }
  builder.opBuilder().setInsertionPoint(gradients.front().op->getBlock()->getTerminator());
  Tensor total = builder.scalar(0.0, Element::F64);
  for (const Tensor &square : squares)
    total = total + square;
  Tensor scale = minimum(limit / (sqrt(total) + 1e-6), 1);
  for (Gradient &gradient : gradients) {
    Element element = computeElement(elementOf(gradient.values));
    gradient.values =
        (convert(builder.wrap(gradient.values), element) * convert(scale, element)).value();
  }
}

static Operation *later(Operation *a, Operation *b) {
  return !a || (b && a->isBeforeInBlock(b)) ? b : a;
}

/// The last operation of `block` that reads `value`, or a movement of it.
static Operation *lastReader(Block &block, Value value) {
  Operation *last = value.getDefiningOp();
  SetVector<Value> moved;
  moved.insert(value);
  for (size_t next = 0; next < moved.size(); ++next)
    for (Operation *user : moved[next].getUsers()) {
      if (isa<func::ReturnOp, WriteOp>(user))
        continue;
      last = later(last, block.findAncestorOpInBlock(*user));
      if (isMovement(user) && user->getBlock() == &block)
        moved.insert(user->getResult(0));
    }
  return last;
}

static void update(Builder &builder, States &states, const Optimizer &optimizer,
                   const Gradient &gradient) {
  OptimizeOp op = gradient.op;
  StateOp state = states.of(op);
  Element element = computeElement(elementOf(op.getGradient()));
  Tensor rows = gradient.rows ? builder.wrap(gradient.rows) : Tensor();
  auto advance = [&](const Tensor &stored, function_ref<Tensor(const Tensor &)> rule) {
    Tensor next = rule(convert(rows ? gather(stored, rows, 0) : stored, element));
    Tensor narrow = convert(next, stored.element());
    writeState(stored, rows ? scatter(Combine::Replace, stored, rows, narrow, 0) : narrow);
    return next;
  };
  auto advanceSlot = [&](StringRef slot, function_ref<Tensor(const Tensor &)> rule) {
    Type scalar = toType(element, op.getContext());
    auto zeros = DenseElementsAttr::get(op.getGradient().getType().clone(scalar),
                                        FloatAttr::get(scalar, 0.0));
    return advance(states.read(builder, ("optimizer." + slot + "." + state.getName()).str(),
                               cast<ElementsAttr>(zeros)),
                   rule);
  };
  advance(states.read(builder, state.getName(), state.getInitial()), [&](const Tensor &weight) {
    return optimizer.apply({weight, convert(builder.wrap(gradient.values), element), advanceSlot});
  });
}

static void addUpdates(func::FuncOp entry, const UpdateOptions &options) {
  Block &block = entry.front();
  SmallVector<Gradient> gradients;
  for (OptimizeOp op : block.getOps<OptimizeOp>())
    gradients.push_back({op, op.getGradient()});
  if (gradients.empty())
    return;
  llvm::stable_sort(gradients, [](const Gradient &a, const Gradient &b) {
    Operation *first = a.values.getDefiningOp(), *second = b.values.getDefiningOp();
    return second && (!first || first->isBeforeInBlock(second));
  });

  Optimizer optimizer(options);
  Builder builder(&block.front());
  auto workOn = [&](StringRef name, StringRef work) {
    builder.setLocation(inPhase(nodeLocation(entry.getContext(), name, work), Phase::Update));
  };
  States states(entry);
  auto workOnWeight = [&](OptimizeOp op) { workOn(states.of(op).getName(), options.optimizer); };
  workOn("optimizer", options.optimizer);
  Tensor rate = states.read(
      builder, "optimizer.learning_rate",
      Array::ofFloats(Element::F32, {}, optimizer.initialRate()).toAttribute(entry.getContext()));
  Tensor done = states.read(builder, "optimizer.step",
                            Array(Element::I64, {}).toAttribute(entry.getContext()));
  Tensor step = done + 1;
  writeState(done, step);
  optimizer.begin(convert(rate, Element::F64), convert(step, Element::F64));
  Operation *earliest = builder.opBuilder().getInsertionPoint()->getPrevNode();

  if (options.dataParallel) {
    workOn("gradients", "all-reduce");
    averageOverRanks(builder, gradients);
  } else if (optimizer.leavesIdleRows()) {
    for (Gradient &gradient : gradients) {
      workOnWeight(gradient.op);
      keepSparse(builder, gradient);
    }
  }
  if (!std::isnan(options.clipNorm)) {
    if (options.clipNorm <= 0)
      fail("--clip-norm must be positive");
    workOn("gradients", "clip-norm");
    clip(builder, gradients, options.clipNorm);
  }

  // An update comes as early as it can be done in place, while its gradient is in the cache.
  llvm::StringSet<> inner = symbolsBoundWithin(entry);
  DenseMap<Attribute, Operation *> readers;
  for (Operation &op : block) {
    if (mayFail(&op, inner))
      earliest = &op;
    if (auto read = dyn_cast<ReadOp>(op))
      readers[read.getStateAttr()] = later(readers[read.getStateAttr()], lastReader(block, read));
  }
  for (Gradient &gradient : gradients) {
    builder.opBuilder().setInsertionPointAfter(
        later(later(earliest, readers.lookup(gradient.op.getStateAttr())),
              gradient.values.getDefiningOp()));
    workOnWeight(gradient.op);
    update(builder, states, optimizer, gradient);
  }
  for (Gradient &gradient : gradients)
    gradient.op.erase();
}

namespace {
struct Update : impl::UpdateBase<Update> {
  using UpdateBase::UpdateBase;
  void runOnOperation() override {
    UpdateOptions options{optimizer, rate,        momentum, beta1,       beta2,
                          epsilon,   weightDecay, clipNorm, dataParallel};
    if (failed(
            forEachEntry(getOperation(), [&](func::FuncOp entry) { addUpdates(entry, options); })))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
