#include "frontend/onnx/ops/Activations.h"
#include "frontend/layers/Layers.h"
#include "frontend/layers/Rectifiers.h"
#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

/// `alpha x + beta`, held to [0, 1]. Unlike `clamp`, it has slope 0 at both corners, as in PyTorch.
static Tensor hardSigmoid(const Tensor &x, double alpha, double beta) {
  Tensor line = x * alpha + beta;
  return select(line <= 0, 0, select(line >= 1, 1, line));
}

static Tensor hardSwish(const Tensor &x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); }

Activation activationNamed(llvm::StringRef name, llvm::ArrayRef<double> &alphas,
                           llvm::ArrayRef<double> &betas) {
  auto next = [](llvm::ArrayRef<double> &list, double fallback) {
    return list.empty() ? fallback : list.consume_front();
  };
  auto is = [&](llvm::StringRef other) { return name.equals_insensitive(other); };
  using X = const Tensor &;
  if (is("Sigmoid"))
    return [](X x) { return sigmoid(x); };
  if (is("Tanh"))
    return [](X x) { return tanh(x); };
  if (is("Relu"))
    return [](X x) { return relu(x); };
  if (is("Softsign"))
    return [](X x) { return x / (1 + abs(x)); };
  if (is("Softplus"))
    return softplus;
  if (is("LeakyRelu"))
    return [a = next(alphas, 0.01F)](X x) { return leakyUnit(x, a); };
  if (is("ThresholdedRelu"))
    return [a = next(alphas, 1)](X x) { return select(x > a, x, 0); };
  if (is("Elu"))
    return [a = next(alphas, 1)](X x) { return exponentialUnit(x, a); };
  if (is("Affine"))
    return [a = next(alphas, 1), b = next(betas, 0)](X x) { return a * x + b; };
  if (is("ScaledTanh"))
    return [a = next(alphas, 1), b = next(betas, 1)](X x) { return a * tanh(b * x); };
  if (is("HardSigmoid"))
    return [a = next(alphas, 0.2F), b = next(betas, 0.5)](X x) { return hardSigmoid(x, a, b); };
  if (is("HardSwish"))
    return hardSwish;
  fail("the activation '{0}' is not supported", name);
}

static Tensor swish(Node &node, double defaultAlpha) {
  Tensor x = node.input(0);
  double alpha = node.getFloat("alpha", defaultAlpha);
  return x * sigmoid(alpha == 1 ? x : alpha * x);
}

static Tensor importGelu(Node &node) {
  return gelu(node.input(0), node.getChoice("approximate", {"none", "tanh"}) == "tanh");
}

static Tensor importSelu(Node &node) {
  bool old = node.opset() < 6;
  double alpha = node.getFloat("alpha", old ? 1.6732F : 1.6732632F);
  return node.getFloat("gamma", old ? 1.0507F : 1.050701F) * exponentialUnit(node.input(0), alpha);
}

static Tensor importPRelu(Node &node) {
  Tensor x = node.input(0), slope = node.input(1, "slope");
  if (node.opset() < 7 && slope.rank() == 1 && slope.size(0) != 1 && x.rank() > 1)
    slope = alongAxis(slope, x, 1, "the slope");
  return leakyUnit(x, broadcastTo(slope, x.shape()));
}

static Tensor importClip(Node &node) {
  Tensor x = node.input(0);
  auto bound = [&](int index, llvm::StringRef name, Combine loosest) {
    if (node.has(name))
      return node.builder().scalar(node.getFloat(name), x.element());
    Tensor given = node.optionalScalar(index, name);
    return given ? given : node.builder().constant(identityOf(loosest, x.element()));
  };
  return clamp(x, bound(1, "min", Combine::Max), bound(2, "max", Combine::Min));
}

static Tensor importShrink(Node &node) {
  Tensor input = node.input(0);
  Tensor x = isFloat(input.element()) ? input : convert(input, Element::F64);
  double limit = node.getFloat("lambd", 0.5), bias = node.getFloat("bias", 0);
  return convert(select(x < -limit, x + bias, select(x > limit, x - bias, 0)), input.element());
}

static Tensor hardmax(const Tensor &x, int64_t axis) {
  // An empty axis has no maximum to find, and needs none.
  Shape before(x.rank(), 0), after = before;
  after[x.axis(axis)] = max(1 - x.size(axis), 0);
  Tensor place = argReduce(Combine::Max, pad(x, before, after), axis);
  return convert(equal(positions(x, axis), place), x.element());
}

/// Before version 13 these work on all axes from `axis` on, as if those were one.
static Support &addAlongAxis(Operators &ops, llvm::StringRef name,
                             Tensor (*function)(const Tensor &, int64_t)) {
  return ops.add(name, [function](Node &node) {
    Tensor x = node.input(0);
    if (node.opset() >= 13)
      return function(x, node.getInt("axis", -1));
    int64_t axis = x.axis(node.getInt("axis", std::min<int64_t>(1, x.rank() - 1)));
    Shape merged = x.shape();
    merged[axis] = product(llvm::ArrayRef(merged).drop_front(axis));
    merged.truncate(axis + 1);
    return reshape(function(reshape(x, merged), axis), x.shape());
  });
}

void addActivations(Operators &ops) {
  ops.addUnary("Relu", relu);
  ops.addUnary("Sigmoid", sigmoid);
  ops.addUnary("Tanh", tanh);
  ops.addUnary("Softplus", softplus);
  ops.addUnary("Softsign", [](const Tensor &x) { return x / (1 + abs(x)); });
  ops.addUnary("Mish", [](const Tensor &x) { return x * tanh(softplus(x)); });
  ops.addUnary("HardSwish", hardSwish);
  ops.add("HardSigmoid", [](Node &node) {
    return hardSigmoid(node.input(0), node.getFloat("alpha", 0.2F), node.getFloat("beta", 0.5));
  });
  ops.add("LeakyRelu",
          [](Node &node) { return leakyUnit(node.input(0), node.getFloat("alpha", 0.01F)); });
  ops.add("ThresholdedRelu", [](Node &node) {
    Tensor x = node.input(0);
    return select(x > node.getFloat("alpha", 1), x, 0);
  });
  ops.add("Elu",
          [](Node &node) { return exponentialUnit(node.input(0), node.getFloat("alpha", 1)); });
  ops.add("Celu", [](Node &node) {
    double alpha = node.getFloat("alpha", 1);
    return exponentialUnit(node.input(0), alpha, alpha);
  });
  ops.add("Selu", importSelu);
  ops.add("PRelu", importPRelu);
  ops.add("Gelu", importGelu);
  ops.add("GeGLU", [](Node &node) { return importGelu(node) * node.input(1); });
  ops.add("Swish", [](Node &node) { return swish(node, 1); });
  ops.add("SwiGLU", [](Node &node) { return swish(node, 1) * node.input(1); });
  ops.add("Clip", importClip);
  ops.add("Shrink", importShrink);
  addAlongAxis(ops, "Softmax", softmax);
  addAlongAxis(ops, "LogSoftmax", logSoftmax);
  addAlongAxis(ops, "Hardmax", hardmax).noGradient();

  ops.add("com.microsoft.Gelu", [](Node &node) { return gelu(node.input(0), false); });
  ops.add("com.microsoft.BiasGelu",
          [](Node &node) { return gelu(node.input(0) + node.input(1, "bias"), false); });
  ops.add("com.microsoft.FastGelu", [](Node &node) {
    Tensor x = node.input(0), bias = node.optionalInput(1, "bias");
    return gelu(bias ? x + bias : x, /*tanhApproximation=*/true);
  });
  ops.add("com.microsoft.QuickGelu", [](Node &node) { return swish(node, 1.702F); });
}

} // namespace doppio::frontend::onnx
