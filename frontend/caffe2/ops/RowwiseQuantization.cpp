// Tables of bytes in which each row holds small integers, and then its own scale and bias; and
// weights that have one scale for all rows.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Fields.h"
#include "frontend/layers/FloatBits.h"
#include "frontend/layers/Layers.h"

namespace doppio::frontend::caffe2 {

namespace {
struct RowFormat {
  int64_t bits;
  /// That of the scale and the bias.
  Element element;

  int64_t perByte() const { return 8 / bits; }
};
} // namespace

static Tensor readTable(Node &node) {
  Tensor table = node.input(0);
  if (table.element() != Element::U8)
    fail("the table must hold bytes, but holds {0}", table.element());
  return table;
}

static Tensor dequantize(const Tensor &rows, RowFormat format) {
  int64_t bytes = bytesOf(format.element);
  Shape outer = sizesBefore(rows, -1);
  Size width = rows.size(-1) - 2 * bytes;
  rows.builder().require(Predicate::Ge, width, 0, "a row is too short for its scale and bias");
  Tensor stored = reshape(slice(rows, -1, width, 2 * bytes), join({outer, {2, bytes}}));
  Tensor ends = convert(floatOfBits(joinFields(stored, 8), format.element), Element::F32);
  Tensor levels = slice(rows, -1, 0, width);
  if (format.bits < 8)
    levels = reshape(splitFields(levels, format.perByte(), format.bits),
                     join({outer, {width * format.perByte()}}));
  return convert(levels, Element::F32) * slice(ends, -1, 0, 1) + slice(ends, -1, 1, 1);
}

// A scale and a bias that are halves are rounded before the row is quantized.
static Tensor quantize(Node &node, RowFormat format) {
  Tensor x = convert(stopGradient(node.floatInput(0)), Element::F32);
  Shape outer = sizesBefore(x, -1);
  Size width = divideEvenly(node.builder(), x.size(-1), format.perByte(), "the length of a row");
  auto stored = [&](const Tensor &y) { return convert(convert(y, format.element), Element::F32); };
  int64_t top = (int64_t{1} << format.bits) - 1;
  Tensor bias = stored(reduce(Combine::Min, x, {-1}));
  Tensor range = reduce(Combine::Max, x, {-1}) - bias, scale = stored(range / top);
  bool isRounded = format.element == Element::F16;
  if (isRounded)
    scale = select(equal(scale, 0), 1, scale);
  Tensor inverse = isRounded ? 1 / scale : top / (range + 1e-8);
  Tensor levels = clamp(round((x - bias) * inverse), 0, top);
  if (format.bits < 8)
    levels = joinFields(reshape(levels, join({outer, {width, format.perByte()}})), format.bits);

  int64_t bytes = bytesOf(format.element);
  Tensor bits = bitsOfFloat(convert(concat({scale, bias}, -1), format.element));
  Tensor ends = convert(splitFields(bits, bytes, 8), Element::U8);
  return concat({convert(levels, Element::U8), reshape(ends, join({outer, {2 * bytes}}))}, -1);
}

/// Only the rows that are looked up are dequantized, so that the table stays small in the library.
static Tensor lookUp(Node &node, int64_t input, RowFormat format) {
  Tensor table = withRank(readTable(node), 2, "the table");
  Tensor indices = withRank(node.integerInput(input), 1, "the indices");
  return dequantize(gather(table, checkIndices(indices, table.size(0)), 0), format);
}

static Tensor sumSegments(Node &node, RowFormat format, bool averages) {
  int64_t last = node.numInputs() - 1;
  Tensor rows = lookUp(node, last - 1, format);
  if (last == 3)
    rows = rows * alongAxis(node.floatInput(1), rows, 0, "the weights");
  Segments segments(node.integerInput(last), rows.size(0));
  Tensor zeros = node.builder().full(withRows(segments.count(), rows), 0, Element::F32);
  Tensor sums = scatter(Combine::Sum, zeros, segments.ids(), rows, 0);
  if (!averages)
    return sums;
  return sums / convert(unsqueeze(maximum(segments.lengths(), 1), {1}), Element::F32);
}

/// The bytes, of a tensor or of a string, spread evenly from `min` to `max`.
static Tensor byteWeightDequant(Node &node) {
  const auto *string = std::get_if<Opaque>(node.scope().find(node.definition().inputs[0]));
  Tensor bytes =
      string && string->bytes ? node.builder().constant(*string->bytes) : readTable(node);
  bytes = withElements(bytes, toShape(node.integers("shape")), "the table");
  double least = node.real("min", -3), step = (node.real("max", 3) - least) / UINT8_MAX;
  return convert(bytes, Element::F32) * step + least;
}

static void addConversions(Registry &ops, const std::string &name, llvm::StringRef half,
                           RowFormat format) {
  for (auto [type, element] :
       {std::pair(llvm::StringRef("Float"), Element::F32), {half, Element::F16}}) {
    ops.add(type + "To" + name, [format](Node &node) { return quantize(node, format); })
        .noGradient();
    ops.add(name + "To" + type, "table",
            [format, element](Node &node) {
              return convert(dequantize(readTable(node), format), element);
            })
        .noGradient();
  }
}

void addRowwiseQuantization(Registry &ops) {
  constexpr RowFormat kBytes{8, Element::F32};
  for (RowFormat format : {kBytes, RowFormat{4, Element::F16}, RowFormat{2, Element::F16}}) {
    std::string name = llvm::formatv("Fused{0}BitRowwise", format.bits);
    addConversions(ops, name + "Quantized", format.bits == 8 ? "HalfFloat" : "Half", format);
    auto total = [format](Node &node) { return sumSegments(node, format, /*averages=*/false); };
    ops.add("SparseLengthsSum" + name, "table indices lengths", total).noGradient();
    ops.add("SparseLengthsWeightedSum" + name, "table weights indices lengths", total);
    ops.add("SparseLengthsMean" + name, "table indices lengths",
            [format](Node &node) { return sumSegments(node, format, /*averages=*/true); })
        .noGradient();
  }
  addConversions(ops, "Fused8BitRowwiseQuantizedHalfScaleBias", "HalfFloat", {8, Element::F16});
  ops.add("GatherFused8BitRowwise", "table indices",
          [=](Node &node) { return lookUp(node, 1, kBytes); })
      .noGradient();
  ops.add("ByteWeightDequant", "table", byteWeightDequant).noGradient();
}

} // namespace doppio::frontend::caffe2
