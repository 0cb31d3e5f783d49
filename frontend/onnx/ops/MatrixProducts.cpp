#include "frontend/onnx/Operators.h"

#include <cmath>

namespace doppio::frontend::onnx {

static Tensor scaleBy(Node &node, llvm::StringRef name, const Tensor &x) {
  double factor = node.getFloat(name, 1);
  if (!isFloat(x.element()) && factor != std::floor(factor))
    fail("the attribute '{0}' is {1}, which is not supported for integers", name, factor);
  return factor == 1 ? x : x * factor;
}

static Tensor importGemm(Node &node) {
  Tensor a = node.input(0), b = node.input(1, "weights"), c = node.optionalInput(2, "bias");
  node.ignore("broadcast");
  if (b.rank() != 2)
    fail("the weights must be a matrix");
  // The first exporters relied on an input of higher rank being flattened, as it is in Caffe2.
  if (a.rank() > 2 && node.opset() < 7)
    a = reshape(a, {a.size(0), product(llvm::ArrayRef(a.spec().shape).drop_front())});
  if (node.getFlag("transA") && a.rank() > 1)
    a = transposeMatrix(a);
  Tensor y = scaleBy(node, "alpha", matmul(a, node.getFlag("transB") ? transposeMatrix(b) : b));
  // With beta 0 the bias is not read, so a NaN in it has no effect.
  if (node.getFloat("beta", 1) == 0 || !c)
    return y;
  return y + broadcastTo(scaleBy(node, "beta", c), y.shape());
}

void addMatrixProducts(Operators &ops) {
  ops.add("MatMul", [](Node &node) { return matmul(node.input(0), node.input(1)); });
  ops.add("Gemm", importGemm);
}

} // namespace doppio::frontend::onnx
