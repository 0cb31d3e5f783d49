// Operators on sequences of different lengths, padded or laid end to end.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include <limits>

namespace doppio::frontend::caffe2 {

/// For an operator whose result has a row for each that the lengths count.
static Segments segmentsOfResult(const Tensor &lengths) { return {lengths, totalLength(lengths)}; }

static Tensor lengthsRangeFill(Node &node) {
  Segments segments = segmentsOfResult(node.integerInput(0));
  Tensor ids = segments.ids();
  return convert(positions(ids, 0) - gather(segments.starts(), ids, 0), Element::I32);
}

static Tensor lengthsTile(Node &node) {
  Segments segments = segmentsOfResult(node.integerInput(1));
  return gather(
      expectSize(node.input(0), 0, segments.count(), "there must be a length for each row"),
      segments.ids(), 0);
}

static Tensor lengthsToRanges(Node &node) {
  Tensor lengths = unsqueeze(withRank(node.integerInput(0), 1, "the lengths"), {1});
  return concat({cumulate(Combine::Sum, lengths, 0) - lengths, lengths}, 1);
}

static Results packSegments(Node &node) {
  Tensor rows = node.input(1);
  Segments segments(node.integerInput(0), rows.size(0));
  Tensor step = node.builder().iota(node.integer("max_length", -1) == -1
                                        ? extentOfIndices(segments.lengths() - 1)
                                        : node.count("max_length", 0));
  Tensor present = step < unsqueeze(segments.lengths(), {1});

  // One more row holds the padding.
  double fill = node.flag("pad_minf") && isFloat(rows.element())
                    ? -std::numeric_limits<double>::infinity()
                    : 0;
  Tensor padded = concat({rows, node.builder().full(withRows(1, rows), fill, rows.element())}, 0);
  return {
      gather(padded, select(present, unsqueeze(segments.starts(), {1}) + step, rows.size(0)), 0),
      present};
}

static Tensor unpackSegments(Node &node) {
  Tensor x = node.input(1), lengths = node.integerInput(0);
  if (node.integer("max_length", -1) != -1) {
    x = expectSize(x, 1, node.count("max_length", 0), "the input does not match 'max_length'");
    lengths = minimum(lengths, x.size(1));
  }
  Segments segments = segmentsOfResult(checkLengths(lengths, x.size(1)));
  x = expectSize(x, 0, segments.count(), "there must be a length for each item");
  Tensor ids = segments.ids();
  return gather(reshape(x, join({{x.size(0) * x.size(1)}, sizesFrom(x, 2)})),
                ids * x.size(1) + positions(ids, 0) - gather(segments.starts(), ids, 0), 0);
}

/// The optional input has a row for each segment.
static Tensor segmentIdsToLengths(Node &node) {
  Builder &builder = node.builder();
  Tensor ids = withRank(node.integerInput(0), 1, "the ids");
  Size count = node.hasInput(1) ? node.input(1).size(0) : extentOfIndices(ids);
  builder.check(ids >= gather(ids, positions(ids, 0) - 1, 0), "the segment ids are not sorted");
  return scatter(Combine::Sum, builder.full({count}, 0, Element::I32), checkIndices(ids, count),
                 builder.full(ids.shape(), 1, Element::I32), 0);
}

/// The input is `[T, N, D]`. Steps past an item's length stay where they are.
static Tensor reversePackedSegments(Node &node) {
  Tensor x = withRank(node.input(0), 3, "the input");
  Size steps = x.size(0), items = x.size(1);
  Tensor lengths = checkLengths(withElements(node.integerInput(1), {items}, "the lengths"), steps);
  Tensor time = unsqueeze(node.builder().iota(steps), {1});
  Tensor source = select(time < lengths, lengths - 1 - time, time);
  return gather(asMatrix(x, 2), source * items + node.builder().iota(items), 0);
}

namespace {
/// The rows that AddPadding puts, and RemovePadding finds, around each segment.
struct Margins {
  explicit Margins(Node &node)
      : before(node.count("padding_width", 0, 1)), after(node.count("end_padding_width", -1, -1)) {
    if (after < 0)
      after = before;
  }
  int64_t total() const { return before + after; }
  /// Where each row of the segments lies once they are padded.
  Tensor paddedRows(const Segments &bare) const {
    Tensor ids = bare.ids();
    return positions(ids, 0) + ids * total() + before;
  }

  int64_t before, after;
};
} // namespace

/// Without lengths, all rows make one segment.
static Tensor readOptionalLengths(Node &node) {
  return node.hasInput(1) ? node.integerInput(1)
                          : node.builder().sizes({node.input(0).size(0)}, Element::I32);
}

static Results addPadding(Node &node) {
  Builder &builder = node.builder();
  Margins margins(node);
  Tensor rows = node.input(0), lengths = readOptionalLengths(node);
  Segments segments(lengths, rows.size(0));
  auto paddingRow = [&](int64_t input) {
    return withElements(node.input(input), sizesFrom(rows, 1), "the padding");
  };
  Tensor front = node.hasInput(2) ? paddingRow(2) : builder.full({}, 0, rows.element());
  Tensor back = node.hasInput(3) ? paddingRow(3) : front;

  Tensor y = broadcastTo(back, withRows(rows.size(0) + segments.count() * margins.total(), rows));
  Tensor starts = segments.starts() + builder.iota(segments.count()) * margins.total();
  Tensor frontRows = asVector(unsqueeze(starts, {1}) + builder.iota(margins.before));
  y = scatter(Combine::Replace, y, frontRows, broadcastTo(front, withRows(frontRows.size(0), rows)),
              0);
  return {scatter(Combine::Replace, y, margins.paddedRows(segments), rows, 0),
          lengths + margins.total()};
}

static Results removePadding(Node &node) {
  Margins margins(node);
  Tensor rows = node.input(0), lengths = readOptionalLengths(node) - margins.total();
  Size kept = rows.size(0) - lengths.numElements() * margins.total();
  node.builder().require(Predicate::Ge, kept, 0, "the input has fewer rows than its padding");
  return {gather(rows, margins.paddedRows(Segments(lengths, kept)), 0), lengths};
}

/// Which elements of `[..., rows, columns]` SequenceMask replaces.
static Tensor maskedElements(Node &node, const Tensor &matrices) {
  Tensor row = positions(matrices, -2), column = positions(matrices, -1);
  llvm::StringRef mode = node.text("mode", "");
  auto perRow = [&](const char *what) {
    return convert(withElements(node.integerInput(1), row.shape(), what), Element::I64);
  };
  if (mode == "sequence")
    return column >= perRow("the lengths");
  if (mode == "window")
    return abs(column - perRow("the centres")) > node.count("radius", 0, 10);
  for (auto [name, predicate] : {std::pair("upper", Predicate::Gt),
                                 {"upperdiag", Predicate::Ge},
                                 {"lower", Predicate::Lt},
                                 {"lowerdiag", Predicate::Le}})
    if (mode == name)
      return compare(predicate, column, row);
  node.refuse("mode");
}

static Tensor sequenceMask(Node &node) {
  if (node.has("repeat_from_axis"))
    node.refuse("repeat_from_axis");
  Tensor x = node.floatInput(0);
  int64_t axis = x.axis(node.integer("axis", 1));
  int64_t firstRowAxis = node.has("batch") ? x.axis(node.integer("batch")) + 1 : 0;
  if (firstRowAxis > axis)
    node.refuse("batch", "it must come before 'axis'");
  Shape outer = sizesBefore(x, axis);
  Tensor matrices = reshape(x, {product(sizesBefore(x, firstRowAxis)),
                                product(llvm::ArrayRef(outer).drop_front(firstRowAxis)),
                                product(sizesFrom(x, axis))});
  double fill =
      node.flag("grad") ? 0 : node.real("fill_val", -std::numeric_limits<double>::infinity());
  return reshape(select(maskedElements(node, matrices), fill, matrices), x.shape());
}

void addSequences(Registry &ops) {
  ops.add("LengthsToSegmentIds", "lengths", [](Node &node) {
    return convert(segmentsOfResult(node.integerInput(0)).ids(), Element::I32);
  });
  ops.add("LengthsRangeFill", "lengths", lengthsRangeFill);
  ops.add("LengthsTile", "rows lengths", lengthsTile);
  ops.add("LengthsToRanges", "lengths", lengthsToRanges);
  ops.add("PackSegments", "lengths rows", packSegments);
  ops.add("UnpackSegments", "lengths input", unpackSegments);
  ops.add("SegmentIdsToLengths", "ids shape?", segmentIdsToLengths);
  ops.add("ReversePackedSegs", "input lengths", reversePackedSegments);
  ops.add("AddPadding", "rows lengths? padding? padding?", addPadding);
  ops.add("RemovePadding", "rows lengths?", removePadding);
  ops.add("SequenceMask", "input lengths?", sequenceMask);
}

} // namespace doppio::frontend::caffe2
