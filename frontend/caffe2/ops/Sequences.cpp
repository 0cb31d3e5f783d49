// Operators on sequences of different lengths, padded or laid end to end.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"
#include <limits>

namespace doppio::frontend::caffe2 {

/// For an operator whose result has a row for each that the lengths count.
static Segments segmentsOfResult(const Tensor &lengths) { return {lengths, totalLength(lengths)}; }

static Tensor lengthsTile(Node &node) {
  Segments segments = segmentsOfResult(node.integerInput(1));
  return gather(
      expectSize(node.input(0), 0, segments.count(), "there must be a length for each row"),
      segments.ids(), 0);
}

/// A start and a length for each segment.
static Tensor toRanges(const Tensor &given) {
  Tensor lengths = unsqueeze(withRank(given, 1, "the lengths"), {1});
  return concat({cumulate(Combine::Sum, lengths, 0) - lengths, lengths}, 1);
}

static Tensor lengthsToOffsets(Node &node) {
  Tensor lengths = withRank(node.integerInput(0), 1, "the lengths");
  return pad(cumulate(Combine::Sum, lengths, 0), {1}, {node.flag("include_last_offset") ? 0 : -1});
}

static Tensor lengthsToShape(Node &node) {
  Tensor lengths = withRank(node.integerInput(0), 1, "the lengths");
  node.builder().require(Predicate::Ge, lengths.size(0), 1, "there must be at least one length");
  Tensor first = slice(lengths, 0, 0, 1);
  node.builder().check(equal(lengths, first), "the lengths must be equal");
  return pad(first, {1}, {0}, lengths.size(0));
}

static Tensor lengthsToWeights(Node &node) {
  Segments segments = segmentsOfResult(node.integerInput(0));
  return pow(convert(gather(segments.lengths(), segments.ids(), 0), Element::F32),
             -node.real("power", 0.5));
}

/// The rows of the segments that the indices name.
static Tensor lengthsGather(Node &node) {
  Tensor rows = node.input(0);
  Segments all(node.integerInput(1), rows.size(0));
  Tensor chosen = checkIndices(asVector(node.integerInput(2)), all.count());
  Segments taken = segmentsOfResult(gather(all.lengths(), chosen, 0));
  return gather(rows, gather(gather(all.starts(), chosen, 0), taken.ids(), 0) + taken.ranks(), 0);
}

/// The segments as `[segments, steps, ...]`, and which of those steps they have.
static Tensors pack(const Tensor &rows, const Segments &segments, const Size &steps, double fill) {
  Builder &builder = rows.builder();
  Tensor step = builder.iota(steps), present = step < unsqueeze(segments.lengths(), {1});
  // One more row holds the padding.
  Tensor padded = concat({rows, builder.full(withRows(1, rows), fill, rows.element())}, 0);
  return {
      gather(padded, select(present, unsqueeze(segments.starts(), {1}) + step, rows.size(0)), 0),
      present};
}

static Size longest(const Segments &segments) { return extentOfIndices(segments.lengths() - 1); }

static Tensor unpack(const Tensor &packed, const Tensor &lengths) {
  Segments segments = segmentsOfResult(checkLengths(lengths, packed.size(1)));
  Tensor x = expectSize(packed, 0, segments.count(), "there must be a length for each item");
  return gather(reshape(x, join({{x.size(0) * x.size(1)}, sizesFrom(x, 2)})),
                segments.ids() * x.size(1) + segments.ranks(), 0);
}

static Results packSegments(Node &node) {
  Tensor rows = node.input(1);
  Segments segments(node.integerInput(0), rows.size(0));
  Size steps =
      node.integer("max_length", -1) == -1 ? longest(segments) : node.count("max_length", 0);
  bool isLeast = node.flag("pad_minf") && isFloat(rows.element());
  return pack(rows, segments, steps, isLeast ? -std::numeric_limits<double>::infinity() : 0);
}

static Tensor unpackSegments(Node &node) {
  Tensor x = node.input(1), lengths = node.integerInput(0);
  if (node.integer("max_length", -1) != -1) {
    x = expectSize(x, 1, node.count("max_length", 0), "the input does not match 'max_length'");
    lengths = minimum(lengths, x.size(1));
  }
  return unpack(x, lengths);
}

static Tensor packTimeFirst(Node &node) {
  Tensor rows = node.input(0);
  Segments segments(node.integerInput(1), rows.size(0));
  return moveAxis(pack(rows, segments, longest(segments), 0).front(), 0, 1);
}

static Tensor lengthsPad(Node &node) {
  Tensor rows = node.input(0);
  int64_t steps = node.count("target_length", 1);
  Segments segments(checkLengths(node.integerInput(1), steps), rows.size(0));
  return reshape(pack(rows, segments, steps, node.real("padding_value", -1)).front(),
                 withRows(segments.count() * steps, rows));
}

/// The input is `[T, N, D]`. Steps past an item's length become 0.
static Tensor clearPadding(Node &node) {
  Tensor x = withRank(node.input(0), 3, "the input");
  Tensor lengths = withElements(node.integerInput(1), {x.size(1), 1}, "the lengths");
  return select(positions(x, 0) < convert(lengths, Element::I64), x, 0);
}

/// The optional input has a row for each segment.
static Tensor segmentIdsToLengths(Node &node) {
  Builder &builder = node.builder();
  Tensor ids = withRank(node.integerInput(0), 1, "the ids");
  Size count = node.hasInput(1) ? node.input(1).size(0) : extentOfIndices(ids);
  builder.check(ids >= gather(ids, positions(ids, 0) - 1, 0), "the segment ids are not sorted");
  return countIds(checkIndices(ids, count), count, Element::I32);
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
  ops.add("LengthsToSegmentIds", "lengths",
          [](Node &node) {
            return convert(segmentsOfResult(node.integerInput(0)).ids(), Element::I32);
          })
      .noGradient();
  ops.add("LengthsRangeFill", "lengths",
          [](Node &node) {
            return convert(segmentsOfResult(node.integerInput(0)).ranks(), Element::I32);
          })
      .noGradient();
  ops.add("LengthsTile", "rows lengths", lengthsTile);
  ops.add("LengthsToRanges", "lengths", [](Node &node) { return toRanges(node.integerInput(0)); })
      .noGradient();
  ops.add("LengthsToOffsets", "lengths", lengthsToOffsets).noGradient();
  ops.add("LengthsToShape", "lengths", lengthsToShape).noGradient();
  ops.add("LengthsToWeights", "lengths", lengthsToWeights).noGradient();
  ops.add("LengthsGather", "rows lengths indices", lengthsGather);
  ops.add("LengthsPad", "rows lengths", lengthsPad);
  ops.add("PackRNNSequence", "rows lengths", packTimeFirst);
  ops.add("UnpackRNNSequence", "input lengths",
          [](Node &node) { return unpack(moveAxis(node.input(0), 0, 1), node.integerInput(1)); });
  ops.add("VariableLengthSequencePadding", "input lengths", clearPadding);
  ops.add("SegmentIdsToRanges", "ids shape?",
          [](Node &node) { return toRanges(segmentIdsToLengths(node)); })
      .noGradient();
  ops.add("PackSegments", "lengths rows", packSegments);
  ops.add("UnpackSegments", "lengths input", unpackSegments);
  ops.add("SegmentIdsToLengths", "ids shape?", segmentIdsToLengths).noGradient();
  ops.add("ReversePackedSegs", "input lengths", reversePackedSegments);
  ops.add("AddPadding", "rows lengths? padding? padding?", addPadding);
  ops.add("RemovePadding", "rows lengths?", removePadding);
  ops.add("SequenceMask", "input lengths?", sequenceMask).limits("No `repeat_from_axis`.");
}

} // namespace doppio::frontend::caffe2
