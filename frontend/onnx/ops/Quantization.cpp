// Integers that stand for `(q - zero point) * scale`.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/WindowAttributes.h"

namespace doppio::frontend::onnx {

/// Shapes a scale or a zero point to broadcast against `x`. It may have one value, one for each
/// position along `axis`, or one for each `block` of those.
static Tensor spread(const Tensor &values, const Tensor &x, int64_t axis, int64_t block = 0) {
  if (values.numElements() == 1)
    return reshape(values, {});
  if (block <= 0)
    return alongAxis(values, x, axis, "a scale or zero point");
  Shape shape = x.shape();
  shape[x.axis(axis)] = ceilDiv(x.size(axis), block);
  Tensor blocks =
      expectShape(values, shape, "a scale or zero point must have the shape " + toString(shape));
  return gather(blocks, x.builder().iota(x.size(axis)) / block, axis);
}

/// `steps` is in units of the scale. Converting to an integer saturates.
static Tensor quantize(const Tensor &steps, const Tensor &zeroPoint) {
  if (!isInteger(zeroPoint.element()))
    fail("the quantized type must be an integer type");
  Tensor whole = round(widenHalf(steps));
  return convert(whole + convert(zeroPoint, whole.element()), zeroPoint.element());
}

static Tensor centered(const Tensor &x, const Tensor &zeroPoint) {
  Tensor wide = convert(x, Element::I32);
  return zeroPoint ? wide - convert(zeroPoint, Element::I32) : wide;
}

static Tensor spreadAsNode(Node &node, const Tensor &values) {
  int64_t axis = node.getInt("axis", 1), block = node.getInt("block_size", 0);
  return values ? spread(values, node.input(0), axis, block) : values;
}

static Tensor importQuantizeLinear(Node &node) {
  node.ignore("saturate"); // It applies to 8-bit floats alone.
  Tensor x = node.input(0), scale = spreadAsNode(node, node.input(1, "scale"));
  Tensor zeroPoint = spreadAsNode(node, node.optionalInput(2, "zero point"));
  Element stored = node.getElement("output_dtype", Element::U8);
  Element precision =
      node.getElement("precision", isFloat(scale.element()) ? scale.element() : Element::F32);
  return quantize(convert(x, precision) / convert(scale, precision),
                  zeroPoint ? zeroPoint : node.builder().scalar(0.0, stored));
}

static Tensor importDequantizeLinear(Node &node) {
  Tensor x = node.input(0), scale = spreadAsNode(node, node.input(1, "scale"));
  if (!isInteger(x.element()))
    fail("the input must have an integer type");
  Tensor steps = centered(x, spreadAsNode(node, node.optionalInput(2, "zero point")));
  Tensor y = convert(steps, Element::F32) * convert(scale, Element::F32);
  return convert(y, node.getElement("output_dtype", scale.element()));
}

static Results importDynamicQuantizeLinear(Node &node) {
  Tensor x = node.input(0);
  Tensor low = minimum(reduceAll(Combine::Min, x), 0),
         high = maximum(reduceAll(Combine::Max, x), 0);
  Tensor scale = select(equal(high, low), 1, (high - low) / 255);
  Tensor zeroPoint = convert(round(-low / scale), Element::U8);
  return {quantize(x / scale, zeroPoint), scale, zeroPoint};
}

/// A vector holds a value for each row of the left factor. Any other shape broadcasts as it is.
static Tensor perRow(const Tensor &values, const Tensor &a) {
  return values && values.rank() == 1 ? spread(values, a, -2) : values;
}

static Tensor integerMatMul(const Tensor &a, const Tensor &aZero, const Tensor &b,
                            const Tensor &bZero) {
  return matmul(centered(a, perRow(aZero, a)), centered(b, bZero));
}

static Tensor integerConv(Node &node, const Tensor &weights, const Tensor &inputZero,
                          const Tensor &weightsZero, const Tensor &bias) {
  Tensor filter = centered(weights, weightsZero ? spread(weightsZero, weights, 0) : Tensor());
  return convolveAsNode(node, centered(node.input(0), inputZero), filter, bias);
}

/// Takes sums in units of `a * b` to the scale and zero point that are inputs 6 and 7.
static Tensor requantize(Node &node, const Tensor &sums, const Tensor &a, const Tensor &b) {
  Tensor factor = widenHalf(a) * widenHalf(b) / widenHalf(node.input(6, "scale"));
  return quantize(convert(sums, factor.element()) * factor, node.input(7, "zero point"));
}

static Tensor importQLinearMatMul(Node &node) {
  Tensor a = node.input(0);
  Tensor sums =
      integerMatMul(a, node.input(2, "zero point"), node.input(3), node.input(5, "zero point"));
  return requantize(node, sums, perRow(node.input(1, "scale"), a), node.input(4, "scale"));
}

static Tensor importQLinearConv(Node &node) {
  Tensor sums = integerConv(node, node.input(3, "weights"), node.optionalScalar(2, "zero point"),
                            node.input(5, "zero point"), node.optionalInput(8, "bias"));
  return requantize(node, sums, node.input(1, "scale"), spread(node.input(4, "scale"), sums, 1));
}

void addQuantization(Operators &ops) {
  ops.add("QuantizeLinear", importQuantizeLinear);
  ops.add("DequantizeLinear", importDequantizeLinear);
  ops.add("DynamicQuantizeLinear", importDynamicQuantizeLinear);
  ops.add("MatMulInteger", [](Node &node) {
    return integerMatMul(node.input(0), node.optionalInput(2, "zero point"), node.input(1),
                         node.optionalInput(3, "zero point"));
  });
  ops.add("ConvInteger", [](Node &node) {
    return integerConv(node, node.input(1, "weights"), node.optionalScalar(2, "zero point"),
                       node.optionalInput(3, "zero point"), Tensor());
  });
  ops.add("QLinearMatMul", importQLinearMatMul);
  ops.add("QLinearConv", importQLinearConv);
}

} // namespace doppio::frontend::onnx
