// Operators that combine the rows of each segment. An empty segment gives zeros.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"

namespace doppio::frontend::caffe2 {

namespace {
enum class Reducer : uint8_t { Sum, WeightedSum, Mean, Max, LogSumExp, LogMeanExp };

/// Where the rows go.
struct Assignment {
  Size segments;
  /// Each row's segment, and each segment's number of rows.
  Tensor ids, lengths;
};
} // namespace

/// The last input holds the lengths.
static Assignment assignByLengths(Node &node, const Size &rows) {
  Segments segments(node.integerInput(node.numInputs() - 1), rows);
  return {segments.count(), segments.ids(), segments.lengths()};
}

/// The last input holds each row's segment.
static Assignment assignByIds(Node &node, const Size &rows) {
  Tensor ids = withElements(node.integerInput(node.numInputs() - 1), {rows}, "the segment ids");
  Size count =
      node.integer("num_segments", -1) == -1 ? extentOfIndices(ids) : node.count("num_segments", 0);
  ids = checkIndices(ids, count);
  return {count, ids, countIds(ids, count)};
}

static Assignment assignBySortedIds(Node &node, const Size &rows) {
  Assignment to = assignByIds(node, rows);
  Tensor place = positions(to.ids, 0), rise = to.ids - gather(to.ids, place - 1, 0);
  node.builder().check((rise >= 0) & (rise <= 1) & (to.ids <= place),
                       "the segment ids must start at 0, be sorted, and leave none out");
  return to;
}

/// A sparse operator looks its rows up by its last input but one. Tables of halves sum as floats.
static Tensor readRows(Node &node, bool sparse) {
  Tensor rows = node.floatInput(0);
  if (sparse) {
    Tensor indices = withRank(node.integerInput(node.numInputs() - 2), 1, "the indices");
    rows = gather(rows, checkIndices(indices, rows.size(0)), 0);
  }
  return rows.element() == Element::F16 ? convert(rows, Element::F32) : rows;
}

static Tensor combineRows(Combine combine, const Tensor &rows, const Assignment &to) {
  if (to.segments == 1)
    return reduce(combine, rows, {0});
  Tensor start = broadcastTo(rows.builder().constant(identityOf(combine, rows.element())),
                             withRows(to.segments, rows));
  return scatter(combine, start, to.ids, rows, 0);
}

static Tensor reduceSegments(Node &node, Reducer reducer, Tensor rows, const Assignment &to) {
  if (reducer == Reducer::LogSumExp || reducer == Reducer::LogMeanExp) {
    Tensor peak = stopGradient(combineRows(Combine::Max, rows, to));
    Tensor powers = exp(rows - (to.segments == 1 ? peak : gather(peak, to.ids, 0)));
    Reducer inner = reducer == Reducer::LogSumExp ? Reducer::Sum : Reducer::Mean;
    return log(reduceSegments(node, inner, powers, to)) + peak;
  }
  if (reducer == Reducer::WeightedSum)
    rows = rows * alongAxis(node.input(1), rows, 0, "the weights");
  Tensor y = combineRows(reducer == Reducer::Max ? Combine::Max : Combine::Sum, rows, to);
  Tensor lengths = alongAxis(to.lengths, y, 0, "the lengths");
  if (reducer == Reducer::Mean)
    return y / convert(maximum(lengths, 1), y.element());
  return reducer == Reducer::Max ? select(lengths > 0, y, 0) : y;
}

/// A row's weight is that of its position in its segment.
static Tensor weighByPosition(Node &node) {
  Tensor rows = readRows(node, /*sparse=*/true),
         table = withRank(node.floatInput(1), 1, "the weights");
  Segments segments(node.integerInput(3), rows.size(0));
  Tensor weights = gather(table, checkIndices(segments.ranks(), table.size(0)), 0);
  return combineRows(Combine::Sum, rows * alongAxis(weights, rows, 0, "the weights"),
                     {segments.count(), segments.ids(), segments.lengths()});
}

void addSegmentReductions(Registry &ops) {
  auto add = [&](const llvm::Twine &type, llvm::StringLiteral signature, Reducer reducer,
                 bool sparse, Assignment (*assign)(Node &, const Size &)) {
    ops.add(type, signature, [=](Node &node) {
      Tensor rows = readRows(node, sparse);
      return reduceSegments(node, reducer, rows, assign(node, rows.size(0)));
    });
  };
  for (auto [name, reducer] :
       {std::pair(llvm::StringRef("Sum"), Reducer::Sum), {"Mean", Reducer::Mean}}) {
    add("Lengths" + name, "rows lengths", reducer, false, assignByLengths);
    add("SparseLengths" + name, "table indices lengths", reducer, true, assignByLengths);
    add("UnsortedSegment" + name, "rows ids", reducer, false, assignByIds);
    add("SparseUnsortedSegment" + name, "table indices ids", reducer, true, assignByIds);
    add("SortedSegment" + name, "rows ids", reducer, false, assignBySortedIds);
    add("SparseSortedSegment" + name, "table indices ids", reducer, true, assignBySortedIds);
  }
  Reducer weighted = Reducer::WeightedSum;
  add("LengthsWeightedSum", "rows weights lengths", weighted, false, assignByLengths);
  add("SparseLengthsWeightedSum", "table weights indices lengths", weighted, true, assignByLengths);
  add("UnsortedSegmentWeightedSum", "rows weights ids", weighted, false, assignByIds);
  add("SparseUnsortedSegmentWeightedSum", "table weights indices ids", weighted, true, assignByIds);
  add("SortedSegmentWeightedSum", "rows weights ids", weighted, false, assignBySortedIds);
  add("SparseSortedSegmentWeightedSum", "table weights indices ids", weighted, true,
      assignBySortedIds);
  for (auto [name, reducer] : {std::pair(llvm::StringRef("Sum"), Reducer::Sum),
                               {"Mean", Reducer::Mean},
                               {"Max", Reducer::Max},
                               {"LogSumExp", Reducer::LogSumExp},
                               {"LogMeanExp", Reducer::LogMeanExp}})
    add("SortedSegmentRange" + name, "rows ids", reducer, false, assignBySortedIds);
  add("LengthsMax", "rows lengths", Reducer::Max, false, assignByLengths);
  ops.add("SparseLengthsPositionalWeightedSum", "table weights indices lengths", weighByPosition);
}

} // namespace doppio::frontend::caffe2
