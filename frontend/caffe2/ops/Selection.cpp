// Operators that pick elements by their order or by a mask.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"
#include "ir/builder/Control.h"

namespace doppio::frontend::caffe2 {

// Where `k` exceeds the axis, the rest of the values are 0 and their indices -1.
static Results topK(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.integer("axis", -1));
  Size k = node.hasInput(1) ? asCount(node.integerInput(1), "k") : node.count("k", 1);
  Size taken = min(k, x.size(axis));
  Tensor indices = slice(argsort(x, axis, /*descending=*/true), axis, 0, taken);
  Tensor flat = reshape(node.builder().iota(x.numElements()), x.shape());
  Shape none(x.rank(), 0), missing = none;
  missing[axis] = k - taken;
  return {pad(gatherElements(x, indices, axis), none, missing), pad(indices, none, missing, -1),
          asVector(pad(gatherElements(flat, indices, axis), none, missing, -1))};
}

/// TopK in each segment, padded likewise.
static Results topKOfSegments(Node &node) {
  Tensor x = asVector(node.floatInput(0));
  Segments segments(node.integerInput(1), x.size(0));
  Tensor order = argsort(x, 0, /*descending=*/true);
  order = gather(order, argsort(gather(segments.ids(), order, 0), 0), 0);
  Tensor rank = node.builder().iota(node.count("k", 1)), starts = unsqueeze(segments.starts(), {1});
  Tensor present = rank < unsqueeze(segments.lengths(), {1});
  // One more element serves an input that has none.
  Tensor chosen = gather(pad(order, {0}, {1}), starts + rank, 0);
  return {select(present, gather(pad(x, {0}, {1}), chosen, 0), 0),
          convert(select(present, chosen - starts, -1), Element::I32)};
}

/// The distinct values in increasing order, and each element's place among them.
static Results unique(Node &node) {
  Tensor x = withRank(node.integerInput(0), 1, "the input");
  Tensor order = argsort(x, 0), sorted = gather(x, order, 0), place = positions(x, 0);
  Tensor isNew = equal(place, 0) | notEqual(sorted, gather(sorted, place - 1, 0));
  Tensor rank = cumulate(Combine::Sum, convert(isNew, Element::I32), 0) - 1;
  return {
      gather(sorted, truePositions(isNew), 0),
      scatter(Combine::Replace, node.builder().full(x.shape(), 0, Element::I32), order, rank, 0)};
}

static Results booleanMask(Node &node) {
  Tensor x = node.input(0);
  Tensor kept = truePositions(
      expectShape(node.boolInput(1), {x.size(0)}, "the mask must have an element for each row"));
  return {gather(x, kept, 0), kept};
}

static Tensor booleanMaskLengths(Node &node) {
  Tensor lengths = node.integerInput(0), mask = withRank(node.boolInput(1), 1, "the mask");
  Segments segments(lengths, mask.size(0));
  return scatter(Combine::Sum, node.builder().full(lengths.shape(), 0, lengths.element()),
                 segments.ids(), convert(mask, lengths.element()), 0);
}

/// The ranges are `[items, ranges, 2]`: each a start and a length.
static Results gatherRanges(Node &node) {
  Tensor x = withRank(node.input(0), 1, "the data");
  Tensor ranges = withRank(node.integerInput(1), 3, "the ranges");
  ranges = expectSize(ranges, 2, 2, "a range must be a start and a length");
  Tensor starts = convert(asVector(slice(ranges, 2, 0, 1)), Element::I64);
  Tensor lengths = slice(ranges, 2, 1, 1);
  // Before the lengths decide how much memory the result takes.
  Tensor counts = convert(asVector(lengths), Element::I64);
  node.builder().check((counts <= 0) | ((starts >= 0) & (starts <= x.size(0) - counts)),
                       "a range is outside the data");
  Segments segments(asVector(lengths), totalLength(lengths));
  Tensor ids = segments.ids();
  Tensor sources = positions(ids, 0) + gather(starts - segments.starts(), ids, 0);
  return {gather(x, sources, 0), convert(asVector(sum(lengths, {1})), Element::I32)};
}

/// The scores are `[T, N, classes]`, and class 0 is the blank.
static Results decodeGreedily(Node &node) {
  Tensor scores = withRank(node.floatInput(0), 3, "the scores");
  Tensor best = transposeMatrix(squeeze(argReduce(Combine::Max, scores, 2), {2}));
  Tensor time = positions(best, 1), kept = notEqual(best, 0);
  if (node.flag("merge_repeated", true))
    kept = kept & (equal(time, 0) | notEqual(best, gather(best, asVector(time) - 1, 1)));
  if (node.hasInput(1))
    kept =
        kept &
        (time < checkLengths(withElements(node.integerInput(1), {best.size(0), 1}, "the lengths"),
                             best.size(1)));
  return {asVector(sum(convert(kept, Element::I32), {1})),
          convert(gather(asVector(best), truePositions(asVector(kept)), 0), Element::I32)};
}

void addSelection(Registry &ops) {
  ops.add("TopK", "input k?", topK);
  ops.add("Unique", unique).noGradient().limits("The result is sorted.");
  ops.add("BooleanMask", "input mask", booleanMask);
  ops.add("BooleanMaskLengths", "lengths mask", booleanMaskLengths).noGradient();
  ops.add("GatherRanges", "data ranges", gatherRanges);
  ops.add("CTCGreedyDecoder", "scores lengths?", decodeGreedily).refusesGradient();
  ops.add("LengthsTopK", "input lengths", topKOfSegments);
}

} // namespace doppio::frontend::caffe2
