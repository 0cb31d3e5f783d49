// Layers on 8-bit integers. Products are exact in i32; the rest is computed in f32.

#include "frontend/layers/Layers.h"
#include "frontend/layers/Rectifiers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Quantization.h"
#include "frontend/onnx/ops/WindowAttributes.h"

namespace doppio::frontend::onnx {

/// Input `first`, with the scale and the zero point that follow it.
static Quantized quantizedInput(Node &node, int first) {
  return {node.input(first), node.input(first + 1, "scale"),
          node.optionalInput(first + 2, "zero point")};
}

static Tensor realInput(Node &node, int first) {
  return Quantized{node.input(first), node.optionalScalar(first + 1, "scale"),
                   node.optionalScalar(first + 2, "zero point")}
      .dequantized();
}

/// To the scale that is input `first`, and the zero point behind it. Without that, the type is
/// that of the first input.
static Tensor quantizeResult(Node &node, int first, const Tensor &y) {
  Tensor scale = node.optionalScalar(first, "scale");
  Tensor zeroPoint = node.optionalScalar(first + 1, "zero point");
  return quantize(y / scale,
                  zeroPoint ? zeroPoint : node.builder().scalar(0.0, node.input(0).element()));
}

static Tensor withBias(Node &node, int index, const Quantized &product) {
  Tensor y = product.dequantized(), bias = node.optionalInput(index, "bias");
  return bias ? y + alongAxis(widenHalf(bias), y, -1, "the bias") : y;
}

static Tensor importDynamicQuantizeMatMul(Node &node) {
  return withBias(node, 4, multiply(quantizeToRange(node.input(0)), quantizedInput(node, 1)));
}

static Tensor importMatMulIntegerToFloat(Node &node) {
  Tensor scale = node.input(2, "scale");
  Quantized product =
      multiply({node.input(0), scale, node.optionalInput(4, "zero point")},
               {node.input(1), node.input(3, "scale"), node.optionalInput(5, "zero point")});
  return convert(withBias(node, 6, product), scale.element());
}

static Tensor importQGemm(Node &node) {
  Quantized a = quantizedInput(node, 0), b = quantizedInput(node, 3);
  if (node.getFlag("transA"))
    a.codes = transposeMatrix(a.codes);
  if (node.getFlag("transB"))
    b.codes = transposeMatrix(b.codes);
  Quantized product = multiply(a, b);
  if (Tensor bias = node.optionalInput(6, "bias"))
    product.codes = product.codes + broadcastTo(bias, product.codes.shape());
  product.scale = product.scale * node.getFloat("alpha", 1);
  Tensor y = product.dequantized();
  return node.optionalInput(7, "scale") ? quantizeResult(node, 7, y) : y;
}

static Tensor importQLinearConcat(Node &node) {
  Tensors parts;
  for (int first = 2; first < std::max(node.numInputs(), 3); first += 3)
    parts.push_back(realInput(node, first));
  node.input(1, "zero point");
  return quantizeResult(node, 0, concat(parts, node.getInt("axis")));
}

static Tensor importQLinearWhere(Node &node) {
  Tensor y = select(node.input(0, "condition"), realInput(node, 1), realInput(node, 4));
  node.input(8, "zero point");
  return quantizeResult(node, 7, y);
}

/// Before version 13, Softmax works on all axes from `axis` on.
static Tensor softmaxAsNode(Node &node, const Tensor &x) {
  int64_t axis = x.axis(node.getInt("axis", -1));
  if (node.getInt("opset") >= 13)
    return softmax(x, axis);
  llvm::ArrayRef<Size> shape = x.spec().shape;
  Tensor rows = reshape(x, {product(shape.take_front(axis)), product(shape.drop_front(axis))});
  return reshape(softmax(rows, 1), shape);
}

using Layer = std::function<Tensor(Node &, const Tensor &)>;

static void addLayer(Operators &ops, const std::string &name, const Layer &layer) {
  ops.add("com.microsoft.QLinear" + name,
          [layer](Node &node) { return quantizeResult(node, 3, layer(node, realInput(node, 0))); })
      .noGradient();
}

static void addPool(Operators &ops, const std::string &name, const Layer &layer) {
  addLayer(ops, name, [layer](Node &node, const Tensor &x) {
    return node.getFlag("channels_last") ? moveAxis(layer(node, moveAxis(x, -1, 1)), 1, -1)
                                         : layer(node, x);
  });
}

void addQuantizedLayers(Operators &ops) {
  ops.add("com.microsoft.DynamicQuantizeMatMul", importDynamicQuantizeMatMul)
      .limits(kRoundedInputs);
  ops.add("com.microsoft.MatMulIntegerToFloat", importMatMulIntegerToFloat);
  ops.add("com.microsoft.QGemm", importQGemm);
  ops.add("com.microsoft.QLinearConcat", importQLinearConcat).noGradient();
  ops.add("com.microsoft.QLinearWhere", importQLinearWhere).noGradient();
  ops.add("com.microsoft.QLinearAdd",
          [](Node &node) {
            return quantizeResult(node, 6, realInput(node, 0) + realInput(node, 3));
          })
      .noGradient();
  ops.add("com.microsoft.QLinearMul",
          [](Node &node) {
            return quantizeResult(node, 6, realInput(node, 0) * realInput(node, 3));
          })
      .noGradient();
  addLayer(ops, "Sigmoid", [](Node &, const Tensor &x) { return sigmoid(x); });
  addLayer(ops, "LeakyRelu",
           [](Node &node, const Tensor &x) { return leakyUnit(x, node.getFloat("alpha", 0.01F)); });
  addLayer(ops, "Softmax", softmaxAsNode);
  addPool(ops, "AveragePool", [](Node &node, const Tensor &x) {
    return averageWindows(x, readPoolWindow(node, x), node.getFlag("count_include_pad"));
  });
  addPool(ops, "GlobalAveragePool",
          [](Node &, const Tensor &x) { return mean(x, axisRange(x.axis(2), x.rank())); });
}

} // namespace doppio::frontend::onnx
