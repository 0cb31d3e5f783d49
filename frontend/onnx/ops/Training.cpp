// The operators of the domain ai.onnx.preview.training.

#include "ir/builder/Training.h"
#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

/// The inputs are the point at which the gradient is taken, and need not be the values that the
/// attributes name. So the nodes that lead from those to `y` are imported once more.
static Results importGradient(Node &node) {
  llvm::SmallVector<llvm::StringRef> names = node.getStrings("xs");
  size_t count = names.size();
  names.append(node.getStrings("zs"));
  Tensors point = node.inputs();
  if (point.size() != names.size())
    fail("it has {0} inputs, but 'xs' and 'zs' hold {1} names", point.size(), names.size());
  Tensors xs;
  for (size_t i = 0; i < count; ++i)
    if (node.wants(static_cast<int>(i)))
      xs.push_back(point[i] = variable(point[i]));
  Tensor y = node.importAgain(node.getString("y"), names, point);
  Tensors gradients = gradient(y, node.builder().full(y.shape(), 1, y.element()), xs);

  Results results;
  const Tensor *next = gradients.begin();
  for (size_t i = 0; i < count; ++i)
    results.push_back(node.wants(static_cast<int>(i)) ? *next++ : Tensor());
  return results;
}

namespace {

/// One tensor's share of an optimizer's inputs. The gradient includes the regularization.
struct Step {
  Tensor rate, count, x, gradient;
  Tensors state;
};

} // namespace

/// The inputs are the rate, the count of updates, and then all tensors, all gradients and all of
/// each kind of state. `update` gives the new tensor, and then its new state.
static void addOptimizer(Operators &ops, const std::string &name, int states,
                         Tensors (*update)(Node &, const Step &)) {
  ops.add("ai.onnx.preview.training." + name, [=](Node &node) {
    Tensors inputs = node.inputs();
    int count = (static_cast<int>(inputs.size()) - 2) / (states + 2);
    if (count < 1 || std::ssize(inputs) != 2 + count * (states + 2))
      fail("it needs a rate, a count, and {0} inputs for each tensor", states + 2);
    Results results;
    results.resize(inputs.size() - 2 - count);
    for (int i = 0; i < count; ++i) {
      Tensor x = inputs[2 + i];
      Step step{convert(node.optionalScalar(0, "rate"), x.element()),
                convert(node.optionalScalar(1, "count"), x.element()), x,
                inputs[2 + count + i] + node.getFloat("norm_coefficient", 0) * x};
      for (int kind = 0; kind < states; ++kind)
        step.state.push_back(inputs[2 + (2 + kind) * count + i]);
      for (auto [kind, value] : llvm::enumerate(update(node, step)))
        results[kind * count + i] = value;
    }
    return results;
  });
}

static Tensors momentum(Node &node, const Step &s) {
  double alpha = node.getFloat("alpha"), beta = node.getFloat("beta");
  Tensor v = alpha * s.state[0] + select(s.count > 0, beta * s.gradient, s.gradient);
  bool nesterov = node.getChoice("mode", {"standard", "nesterov"}) == "nesterov";
  return {s.x - s.rate * (nesterov ? s.gradient + alpha * v : v), v};
}

static Tensors adagrad(Node &node, const Step &s) {
  Tensor rate = s.rate / (1 + s.count * node.getFloat("decay_factor", 0));
  Tensor h = s.state[0] + s.gradient * s.gradient;
  return {s.x - rate * s.gradient / (sqrt(h) + node.getFloat("epsilon", 1e-6F)), h};
}

static Tensors adam(Node &node, const Step &s) {
  double alpha = node.getFloat("alpha", 0.9F), beta = node.getFloat("beta", 0.999F);
  Tensor v = alpha * s.state[0] + (1 - alpha) * s.gradient;
  Tensor h = beta * s.state[1] + (1 - beta) * s.gradient * s.gradient;
  Tensor t = convert(s.count, Element::F64);
  Tensor correction = select(t > 0, sqrt(1 - pow(beta, t)) / (1 - pow(alpha, t)), 1);
  Tensor rate = s.rate * convert(correction, s.x.element());
  Tensor x = s.x - rate * v / (sqrt(h) + node.getFloat("epsilon", 1e-6F));
  return {(1 - node.getFloat("norm_coefficient_post", 0)) * x, v, h};
}

void addTraining(Operators &ops) {
  ops.add("ai.onnx.preview.training.Gradient", importGradient);
  addOptimizer(ops, "Momentum", 1, momentum);
  addOptimizer(ops, "Adagrad", 1, adagrad);
  addOptimizer(ops, "Adam", 2, adam);
}

} // namespace doppio::frontend::onnx
