// Products with a transposition, a scale or an activation attached.

#include "frontend/layers/Rectifiers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Activations.h"
#include "frontend/onnx/ops/WindowAttributes.h"

namespace doppio::frontend::onnx {

static Tensor importFusedMatMul(Node &node) {
  auto factor = [&](int index, llvm::StringRef swaps, llvm::StringRef rowsComeFirst) {
    Tensor x = node.input(index);
    if (node.getFlag(rowsComeFirst))
      x = moveAxis(x, 0, -2);
    return node.getFlag(swaps) && x.rank() > 1 ? transposeMatrix(x) : x;
  };
  Tensor y = matmul(factor(0, "transA", "transBatchA"), factor(1, "transB", "transBatchB"));
  double alpha = node.getFloat("alpha", 1);
  return alpha == 1 ? y : y * alpha;
}

static Tensor activate(Node &node, const Tensor &x, llvm::ArrayRef<double> alphas,
                       llvm::ArrayRef<double> betas) {
  llvm::StringRef name = node.getString("activation", "");
  if (name == "Clip" && alphas.size() == 1 && betas.size() == 1)
    return clamp(x, alphas.front(), betas.front());
  return name.empty() ? x : activationNamed(name, alphas, betas)(x);
}

static Tensor importFusedConv(Node &node) {
  Tensor y =
      convolveAsNode(node, node.input(0), node.input(1, "weights"), node.optionalInput(2, "bias"));
  if (Tensor summand = node.optionalInput(3, "summand"))
    y = y + broadcastTo(summand, y.shape());
  llvm::SmallVector<double> parameters;
  if (node.has("activation_params"))
    parameters = node.getFloats("activation_params");
  llvm::ArrayRef<double> all = parameters, first = all.take_front();
  return activate(node, y, first, all.drop_front(first.size()));
}

static Tensor importFusedGemm(Node &node) {
  Tensor y = (*Operators::all().find("Gemm"))(node).front().tensor("the product");
  auto parameter = [&](llvm::StringRef name) {
    return node.has(name) ? llvm::SmallVector<double>{node.getFloat(name)}
                          : llvm::SmallVector<double>();
  };
  if (node.getString("activation", "") == "Selu")
    return node.getFloat("activation_gamma", 1.050701F) *
           exponentialUnit(y, node.getFloat("activation_alpha", 1.6732632F));
  return activate(node, y, parameter("activation_alpha"), parameter("activation_beta"));
}

void addFusedProducts(Operators &ops) {
  ops.add("com.microsoft.FusedMatMul", importFusedMatMul);
  ops.add("com.microsoft.TransposeMatMul", importFusedMatMul);
  ops.add("com.microsoft.FusedConv", importFusedConv);
  ops.add("com.microsoft.FusedGemm", importFusedGemm).limits("No ParametricSoftplus.");
}

} // namespace doppio::frontend::onnx
