// Weights of a few bits each, with a scale for each block of them.

#include "frontend/layers/Layers.h"
#include "frontend/layers/Sizes.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Packing.h"
#include "frontend/onnx/ops/Quantization.h"

namespace doppio::frontend::onnx {

static int64_t readBits(Node &node) {
  int64_t bits = node.getInt("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    fail("the attribute 'bits' is {0}, which is not supported; it may be 2, 4 or 8", bits);
  return bits;
}

static Tensor packedInput(Node &node, int index, llvm::StringRef role) {
  Tensor bytes = node.input(index, role);
  if (bytes.element() != Element::U8)
    fail("the {0} must be packed into u8", role);
  return bytes;
}

static Tensor importMatMulNBits(Node &node) {
  node.ignore("accuracy_level"); // It allows less precision, and does not ask for it.
  node.refuseFlag("weight_prepacked");
  Tensor x = node.input(0);
  int64_t bits = readBits(node);
  Size depth = node.getCount("K"), width = node.getCount("N");
  Size block = node.getCount("block_size"), blocks = ceilDiv(depth, block);
  Tensor bytes = withElements(packedInput(node, 1, "weights"),
                              {width, blocks, ceilDiv(block * bits, 8)}, "the weights");
  Tensor scales = widenHalf(withElements(node.input(2, "scales"), {width, blocks}, "the scales"));
  Tensor zeros = node.optionalInput(3, "zero points");
  if (!zeros)
    zeros = node.builder().full({width, blocks}, 1 << (bits - 1), scales.element());
  else if (zeros.element() == Element::U8)
    zeros = unpackFields(withElements(zeros, {width, ceilDiv(blocks * bits, 8)}, "the zero points"),
                         bits, blocks);
  zeros = convert(withElements(zeros, {width, blocks}, "the zero points"), scales.element());

  Tensor codes = unpackFields(bytes, bits, block), groups = node.optionalInput(4, "groups");
  auto rows = [&](const Tensor &all) {
    return slice(reshape(all, {width, blocks * block}), 1, 0, depth);
  };
  Tensor weights;
  if (groups) {
    groups = checkIndices(slice(groups, 0, 0, depth), blocks);
    weights = (convert(rows(codes), scales.element()) - gather(zeros, groups, 1)) *
              gather(scales, groups, 1);
  } else {
    weights = rows((convert(codes, scales.element()) - unsqueeze(zeros, 2)) * unsqueeze(scales, 2));
  }
  Tensor y = matmul(x, transposeMatrix(convert(weights, x.element())));
  Tensor bias = node.optionalInput(5, "bias");
  return bias ? y + alongAxis(bias, y, -1, "the bias") : y;
}

/// What the 16 codes of bitsandbytes stand for: its 4-bit floats, or quantiles of the normal
/// distribution.
static Array readCodebook(Node &node) {
  int64_t type = node.getInt("quant_type");
  if (type == 1)
    return Array::ofFloats(Element::F32, 16,
                           {-1, -0.6961928010, -0.5250730515, -0.3949174881, -0.2844413817,
                            -0.1847734302, -0.0910500363, 0, 0.0795802996, 0.1609302014,
                            0.2461123019, 0.3379152417, 0.4407098293, 0.5626170039, 0.7229568362,
                            1});
  if (type != 0)
    fail("the attribute 'quant_type' is {0}, which is not supported; it may be 0 or 1", type);
  llvm::SmallVector<double> values;
  for (double sign : {1, -1})
    for (double twelfths : {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0})
      values.push_back(sign * twelfths / 12);
  return Array::ofFloats(Element::F32, 16, values);
}

static Tensor importMatMulBnb4(Node &node) {
  node.ignore("training_mode");
  Tensor x = node.input(0);
  Size depth = node.getCount("K"), width = node.getCount("N"), count = depth * width;
  Size block = node.getCount("block_size"), blocks = ceilDiv(count, block);
  Tensor bytes =
      withElements(packedInput(node, 1, "weights"), {ceilDiv(count, 2), 1}, "the weights");
  Tensor scales = withElements(node.input(2, "scales"), {blocks, 1}, "the scales");
  // The high half of a byte comes first.
  Tensor codes = reshape(reverse(unpackFields(bytes, 4, 2), 1), 2 * bytes.size(0));
  codes = reshape(stridedPad(codes, Size(0), 1, blocks * block), {blocks, block});
  Tensor all =
      gather(node.builder().constant(readCodebook(node)), codes, 0) * convert(scales, Element::F32);
  Tensor weights = reshape(slice(reshape(all, blocks * block), 0, 0, count), {width, depth});
  weights = convert(weights, x.element());
  return matmul(x, node.getFlag("transB", true) ? transposeMatrix(weights) : weights);
}

/// Only the rows that are taken are dequantized.
static Tensor importGatherBlockQuantized(Node &node) {
  Tensor table = optionalCodes(node, 0, "table");
  Tensor indices = node.input(1, "indices");
  int64_t along = table.axis(node.getInt("gather_axis", 0));
  int64_t across = table.axis(node.getInt("quantize_axis", 1)), bits = readBits(node);
  int64_t block = node.getCount("block_size", 128);
  bool isPacked = !node.value(0, "table").asNarrow();
  if (along == across ||
      (isPacked && (across != table.rank() - 1 || table.element() != Element::U8)))
    fail("the axes to gather and to quantize must differ, and bytes be packed along the last axis");
  if (across > along)
    across += indices.rank() - 1;

  Size size = table.size(along);
  indices = wrapIndices(indices, size);
  auto take = [&](const Tensor &x) {
    return x ? gather(expectSize(x, along, size, "the scales do not fit the table"), indices, along)
             : x;
  };
  Quantized rows{take(table), take(node.input(2, "scales")),
                 take(optionalCodes(node, 3, "zero points"))};
  if (isPacked) {
    rows.codes = unpackFields(rows.codes, bits, rows.codes.size(-1) * (8 / bits));
    rows.zeroPoint = rows.zeroPoint ? unpackFields(rows.zeroPoint, bits, rows.scale.size(-1))
                                    : node.builder().scalar(Size(1 << (bits - 1)));
  }
  rows.scale = spread(rows.scale, rows.codes, across, block);
  rows.zeroPoint = spread(rows.zeroPoint, rows.codes, across, block);
  Tensor isInside =
      unsqueeze((indices >= 0) & (indices < size), axisRange(along + 1 - table.rank(), 0));
  return convert(select(isInside, rows.dequantized(), 0), rows.scale.element());
}

void addBlockQuantization(Operators &ops) {
  constexpr const char *kExpanded = "The library holds the weights as floats.";
  ops.add("com.microsoft.MatMulNBits", importMatMulNBits)
      .limits("2, 4 or 8 bits, not prepacked.")
      .limits(kExpanded);
  ops.add("com.microsoft.MatMulBnb4", importMatMulBnb4).limits(kExpanded);
  ops.add("com.microsoft.GatherBlockQuantized", importGatherBlockQuantized)
      .limits("Integers only. The two axes differ.");
}

} // namespace doppio::frontend::onnx
