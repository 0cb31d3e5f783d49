// Measures of how alike two tensors are, one for each item of the batch.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"

namespace doppio::frontend::caffe2 {

static Tensor sumPerItem(const Tensor &x) {
  return asVector(sum(asMatrix(x, std::min<int64_t>(x.rank(), 1)), {1}));
}

static Tensor first(Node &node) { return node.floatInput(0); }
static Tensor second(Node &node) { return shapedLike(node.input(1), node.input(0)); }

static Tensor cosineSimilarity(Node &node) {
  constexpr double kLeastSquare = 1e-12;
  auto norm = [](const Tensor &x) { return sqrt(maximum(sumPerItem(x * x), kLeastSquare)); };
  Tensor a = first(node), b = second(node);
  return sumPerItem(a * b) / (norm(a) * norm(b));
}

void addDistances(Registry &ops) {
  ops.add("DotProduct", "left right",
          [](Node &node) { return sumPerItem(first(node) * second(node)); });
  ops.add("L1Distance", "left right",
          [](Node &node) { return sumPerItem(abs(first(node) - second(node))); });
  ops.add("SquaredL2Distance", "left right", [](Node &node) {
    Tensor difference = first(node) - second(node);
    return sumPerItem(difference * difference) * 0.5;
  });
  ops.add("CosineSimilarity", "left right", cosineSimilarity);
}

} // namespace doppio::frontend::caffe2
