// Small codes that lie side by side in bytes or words.

#include "frontend/onnx/ops/Packing.h"

#include "frontend/layers/Fields.h"
#include "frontend/onnx/Operators.h"
#include "llvm/Support/MathExtras.h"

namespace doppio::frontend::onnx {

namespace {

/// A group of codes is the digits of one number, which takes `bits` bits.
struct Grouping {
  int64_t radix, bits;
  /// What each digit counts.
  Ints places;

  Tensor placeValues(Builder &builder) const { return builder.sizes(toShape(places)); }
};

} // namespace

static Grouping readGrouping(Node &node) {
  int64_t radix = 0, size = 1;
  if (node.has("bits")) {
    int64_t bits = node.getInt("bits");
    if (bits < 1 || bits > 8)
      fail("the attribute 'bits' must be between 1 and 8");
    radix = int64_t(1) << bits;
  } else {
    radix = node.getInt("radix");
    size = node.getInt("group_size");
    if (radix < 2 || radix > 256 || size < 1)
      fail("the attribute 'radix' must be between 2 and 256, and 'group_size' positive");
  }
  Ints places;
  int64_t values = 1;
  for (int64_t digit = 0; digit < size; ++digit) {
    places.push_back(values);
    if (llvm::MulOverflow(values, radix, values))
      fail("a group of {0} codes of radix {1} does not fit into 63 bits", size, radix);
  }
  return {radix, llvm::Log2_64_Ceil(values), places};
}

/// Merges the last two axes, and keeps the first `count` elements of the result.
static Tensor mergeAndTrim(const Tensor &x, const Size &count) {
  Shape shape = x.shape();
  Size inner = shape.pop_back_val();
  shape.back() *= inner;
  return slice(reshape(x, shape), -1, 0, count);
}

Tensor unpackFields(const Tensor &words, int64_t bits, const Size &count) {
  int64_t perWord = 8 * bytesOf(words.element()) / bits;
  return mergeAndTrim(splitFields(words, perWord, bits), count);
}

/// Reads each row as a stream of `from` bits an element, and cuts that into `count` fields of `to`
/// bits, as i64. Zeros follow the stream.
static Tensor regroup(const Tensor &x, int64_t from, int64_t to, const Size &count) {
  Builder &builder = x.builder();
  Tensor firstBit = unsqueeze(builder.iota(count), 1) * to;
  Tensor sources = firstBit / from + builder.iota(ceilDiv(Size(to + from - 1), from));
  Tensor parts = select(sources < x.size(-1), convert(gather(x, sources, -1), Element::I64), 0);
  Tensor shift = sources * from - firstBit;
  parts = select(shift < 0, shiftRight(parts, -shift), shiftLeft(parts, shift));
  return squeeze(sum(parts & static_cast<int64_t>(llvm::maxUIntN(to)), -1), -1);
}

static int64_t wordBitsOf(Element element) {
  if (element != Element::U8 && element != Element::U32)
    fail("the words must be u8 or u32, not {0}", element);
  return 8 * bytesOf(element);
}

static Tensor importPack(Node &node) {
  int64_t axis = node.getInt("axis", -1);
  Tensor x = moveAxis(node.input(0), axis, -1);
  if (x.element() != Element::U8)
    fail("the codes must be u8");
  Grouping grouping = readGrouping(node);
  Element word = node.getElement("output_type", Element::U8);
  Size size = std::ssize(grouping.places), groups = ceilDiv(x.size(-1), size);
  Shape shape = x.shape();
  shape.back() = groups * size;
  x = stridedPad(x, Shape(x.rank(), 0), Ints(x.rank(), 1), shape);
  shape.back() = groups;
  shape.push_back(size);
  Tensor digits = convert(reshape(x, shape), Element::I64);
  Tensor numbers = squeeze(sum(digits * grouping.placeValues(node.builder()), -1), -1);
  Size words = ceilDiv(groups * grouping.bits, wordBitsOf(word));
  return moveAxis(convert(regroup(numbers, grouping.bits, wordBitsOf(word), words), word), -1,
                  axis);
}

static Tensor importUnpack(Node &node) {
  int64_t axis = node.getInt("axis", -1);
  Tensor x = moveAxis(node.input(0), axis, -1);
  Grouping grouping = readGrouping(node);
  int64_t wordBits = wordBitsOf(x.element());
  Size count = node.countInput(1, "count"), groups = ceilDiv(count, std::ssize(grouping.places));
  node.builder().require(Predicate::Ge, count, 0, "the count is negative");
  node.builder().require(Predicate::Eq, x.size(-1), ceilDiv(groups * grouping.bits, wordBits),
                         "the number of words does not fit the count");
  Tensor numbers = wordBits % grouping.bits == 0
                       ? convert(unpackFields(x, grouping.bits, groups), Element::I64)
                       : regroup(x, wordBits, grouping.bits, groups);
  if (grouping.places.size() > 1)
    numbers = mergeAndTrim(
        rem(unsqueeze(numbers, -1) / grouping.placeValues(node.builder()), grouping.radix), count);
  return moveAxis(convert(numbers, Element::U8), -1, axis);
}

void addPacking(Operators &ops) {
  ops.add("Pack", importPack).noGradient();
  ops.add("Unpack", importUnpack).noGradient();
}

} // namespace doppio::frontend::onnx
