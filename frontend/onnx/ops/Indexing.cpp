// Operators that read or write at positions which a tensor gives.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "ir/builder/Settings.h"
#include "llvm/ADT/StringSwitch.h"

namespace doppio::frontend::onnx {

static Tensor importGather(Node &node) {
  Tensor x = node.input(0), indices = node.input(1, "indices");
  int64_t axis = x.axis(node.getInt("axis", 0));
  // A known position, or a loop's turn, is a slice, which fuses and hoists better than a gather.
  if (indices.rank() == 0 && isSigned(indices.element()))
    if (std::optional<Shape> index = tryEvaluateUntrained(indices);
        index && (isStatic(*index) || node.builder().provesAtLeast(index->front(), 0))) {
      Size i = index->front();
      bool fromEnd = i.isStatic() && i.value() < 0;
      Size start = fromEnd ? x.size(axis) + i : i;
      node.builder().require(
          Predicate::Ge, x.size(axis), fromEnd ? -i : i + 1,
          llvm::formatv("the index {0} is out of range for an axis of size {1}", i, x.size(axis)));
      return squeeze(slice(x, axis, start, 1), axis);
    }
  return gather(x, wrapIndices(indices, x.size(axis)), axis);
}

static Tensor importGatherElements(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.getInt("axis", 0);
  return gatherElements(x, wrapIndices(node.input(1, "indices"), x.size(axis)), axis);
}

using Scatterer = llvm::function_ref<Tensor(Combine, const Tensor &into, const Tensor &updates)>;

/// Integers round down.
static Tensor scatterMean(const Tensor &x, const Tensor &updates, Scatterer scatterInto) {
  if (x.element() == Element::Bool)
    fail("bools have no mean");
  Builder &builder = x.builder();
  Element wide = isFloat(x.element())      ? Element::F64
                 : isUnsigned(x.element()) ? Element::U64
                                           : Element::I64;
  Tensor total = scatterInto(Combine::Sum, convert(x, wide), convert(updates, wide));
  Tensor count = scatterInto(Combine::Sum, builder.full(x.shape(), 1, wide),
                             builder.full(updates.shape(), 1, wide));
  Tensor mean = total / count;
  if (isSigned(wide))
    mean = select(rem(total, count) < 0, mean - 1, mean);
  return convert(mean, x.element());
}

/// Applies the node's attribute `reduction`.
static Tensor scatterAsNode(Node &node, const Tensor &x, const Tensor &updates,
                            Scatterer scatterInto) {
  llvm::StringRef name = node.getChoice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (name == "mean")
    return scatterMean(x, updates, scatterInto);
  bool isBool = x.element() == Element::Bool;
  Combine combine = llvm::StringSwitch<Combine>(name)
                        .Case("add", isBool ? Combine::Max : Combine::Sum)
                        .Case("mul", isBool ? Combine::Min : Combine::Product)
                        .Case("max", Combine::Max)
                        .Case("min", Combine::Min)
                        .Default(Combine::Replace);
  return scatterInto(combine, x, updates);
}

static Tensor importScatterElements(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.getInt("axis", 0);
  Tensor indices = wrapIndices(node.input(1, "indices"), x.size(axis));
  return scatterAsNode(node, x, node.input(2, "updates"),
                       [&](Combine combine, const Tensor &into, const Tensor &updates) {
                         return scatterElements(combine, into, indices, updates, axis);
                       });
}

namespace {

/// A tensor with the axes that tuples of indices address merged into one, and the tuples' offsets
/// along that one.
struct Addressed {
  Tensor rows, offsets;
};

} // namespace

/// The first `batchAxes` axes of `x` are those of `tuples`, whose last axis addresses the next
/// ones.
static Addressed address(const Tensor &x, const Tensor &tuples, int64_t batchAxes) {
  int64_t length = tuples.size(-1).value();
  if (batchAxes < 0 || batchAxes >= tuples.rank() || length > x.rank() - batchAxes)
    fail("{0} batch axes and {1} indices in a tuple do not fit the inputs' ranks", batchAxes,
         length);
  Builder &builder = x.builder();
  Tensor offsets = builder.full(llvm::ArrayRef(tuples.spec().shape).drop_back(), 0, Element::I64);
  for (int64_t axis = 0; axis < batchAxes; ++axis) {
    builder.require(Predicate::Eq, x.size(axis), tuples.size(axis),
                    "the data and the indices differ in a batch axis");
    offsets = offsets * x.size(axis) + positions(offsets, axis);
  }
  for (int64_t i = 0; i < length; ++i) {
    Size size = x.size(batchAxes + i);
    offsets = offsets * size + wrapIndices(squeeze(slice(tuples, -1, i, 1), -1), size);
  }
  llvm::ArrayRef<Size> shape = x.spec().shape;
  Shape rows = {product(shape.take_front(batchAxes + length))};
  llvm::append_range(rows, shape.drop_front(batchAxes + length));
  return {reshape(x, rows), offsets};
}

static Tensor importGatherND(Node &node) {
  auto [rows, offsets] =
      address(node.input(0), node.input(1, "indices"), node.getInt("batch_dims", 0));
  return gather(rows, offsets, 0);
}

static Tensor importScatterND(Node &node) {
  Tensor x = node.input(0), indices = node.input(1, "indices"), updates = node.input(2, "updates");
  Addressed places = address(x, indices, 0);
  auto scatterRows = [&](Combine combine, const Tensor &into, const Tensor &values) {
    return scatter(combine, into, places.offsets, values, 0);
  };
  return reshape(scatterAsNode(node, places.rows, updates, scatterRows), x.shape());
}

static Tensor importTensorScatter(Node &node) {
  Tensor cache = node.input(0, "cache"), update = node.input(1, "update");
  Tensor starts = node.optionalInput(2, "starts");
  int64_t axis = cache.axis(node.getInt("axis", -2));
  Size length = cache.size(axis);
  Tensor places = positions(update, axis);
  if (starts)
    places = places + alongAxis(convert(starts, Element::I64), update, 0, "the starts");
  if (node.getChoice("mode", {"linear", "circular"}) == "circular")
    places = rem(places, length);
  places = broadcastTo(checkIndices(places, length), update.shape());
  return scatterElements(Combine::Replace, cache, places, update, axis);
}

static Tensor importOneHot(Node &node) {
  Tensor indices = convert(node.input(0, "indices"), Element::I64);
  node.input(1, "depth");
  Tensor count = convert(node.optionalScalar(1, "depth"), Element::I64);
  Size depth = readSizes(count, "the depth").front();
  Tensor values =
      expectShape(node.input(2, "values"), Size(2), "there must be two values, off and on");
  if (node.opset() >= 11)
    indices = select(indices < 0, indices + depth, indices);
  int64_t axis = node.getInt("axis", -1);
  indices = unsqueeze(indices, axis);
  Shape shape(indices.rank(), 1);
  shape[indices.axis(axis)] = depth;
  Tensor isHot = equal(indices, reshape(node.builder().iota(depth), shape));
  return select(isHot, slice(values, 0, 1, 1), slice(values, 0, 0, 1));
}

static Tensor importReverseSequence(Node &node) {
  Tensor x = node.input(0);
  int64_t batch = x.axis(node.getInt("batch_axis", 1)), time = x.axis(node.getInt("time_axis", 0));
  if (batch == time)
    fail("the attributes 'batch_axis' and 'time_axis' must differ");
  Tensor lengths =
      alongAxis(convert(node.input(1, "lengths"), Element::I64), x, batch, "the lengths");
  node.builder().check((lengths >= 0) & (lengths <= x.size(time)), "a length is out of range");
  Tensor step = positions(x, time), source = select(step < lengths, lengths - 1 - step, step);
  return gatherElements(x, broadcastTo(source, x.shape()), time);
}

void addIndexing(Operators &ops) {
  ops.add("Gather", importGather);
  ops.add("GatherElements", importGatherElements);
  ops.add("GatherND", importGatherND);
  ops.add("Scatter", importScatterElements);
  ops.add("ScatterElements", importScatterElements);
  ops.add("ScatterND", importScatterND);
  ops.add("TensorScatter", importTensorScatter);
  ops.add("OneHot", importOneHot);
  ops.add("ReverseSequence", importReverseSequence);
}

} // namespace doppio::frontend::onnx
