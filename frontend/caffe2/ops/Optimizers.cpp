// The update rules of saved training nets. The learning rate carries the sign.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/caffe2/Statistics.h"
#include "ir/builder/Control.h"
#include <cmath>

using llvm::ArrayRef;

namespace doppio::frontend::caffe2 {

/// From the tensors that it updates, the weights first, and a gradient, to their new values and
/// then its further outputs.
using Rule = std::function<Tensors(ArrayRef<Tensor> kept, const Tensor &g)>;

static Tensor readRate(Node &node, int64_t input) {
  return asScalar(node.floatInput(input), "the learning rate");
}

static Rule adagrad(Node &node, int64_t rateInput, bool perRow) {
  if (node.integer("counter_halflife", -1) > 0)
    node.refuse("counter_halflife");
  return [rate = readRate(node, rateInput), decay = perRow ? 1 : node.real("decay", 1),
          epsilon = node.real("epsilon", 1e-5), weightDecay = node.real("weight_decay", 0),
          perRow](ArrayRef<Tensor> kept, const Tensor &gradient) -> Tensors {
    Tensor g = weightDecay == 0 ? gradient : gradient + weightDecay * kept[0];
    Tensor h = decay * kept[1] + (perRow ? meanOrZero(g * g, axisRange(1, g.rank())) : g * g);
    Tensor effective = rate / (sqrt(h) + epsilon);
    return {kept[0] + effective * g, h, effective, effective * g};
  };
}

/// The count of iterations follows the learning rate.
static Rule adam(Node &node, int64_t rateInput) {
  if (node.flag("enableRAdam"))
    node.refuse("enableRAdam");
  double beta1 = node.real("beta1", 0.9F), beta2 = node.real("beta2", 0.999F);
  Tensor rate = readRate(node, rateInput);
  Tensor t = convert(asScalar(node.integerInput(rateInput + 1), "the count") + 1, rate.element());
  // 1 - beta^t, which would lose its digits if it were computed so.
  auto filled = [&](double beta) { return -expm1(t * std::log(beta)); };
  return [=, correction = sqrt(filled(beta2)) / filled(beta1),
          epsilon = node.real("epsilon", 1e-5)](ArrayRef<Tensor> kept, const Tensor &g) -> Tensors {
    Tensor m = beta1 * kept[1] + (1 - beta1) * g, v = beta2 * kept[2] + (1 - beta2) * g * g;
    Tensor direction = correction * m / (sqrt(v) + epsilon);
    return {kept[0] + rate * direction, m, v, direction};
  };
}

static Rule adadelta(Node &node, int64_t rateInput) {
  return [rate = readRate(node, rateInput), decay = node.real("decay", 0.95F),
          epsilon = node.real("epsilon", 1e-5)](ArrayRef<Tensor> kept, const Tensor &g) -> Tensors {
    Tensor h = decay * kept[1] + (1 - decay) * g * g;
    Tensor step = sqrt(kept[2] + epsilon) / sqrt(h + epsilon) * g;
    return {kept[0] + rate * step, h, decay * kept[2] + (1 - decay) * step * step};
  };
}

/// The step, which is subtracted from the weights, and the new momentum.
static Tensors momentumStep(Node &node, const Tensor &g, const Tensor &old) {
  double momentum = node.real("momentum", 0);
  Tensor m = momentum * old + readRate(node, 2) * g;
  return {node.flag("nesterov") ? (1 + momentum) * m - momentum * old : m, m};
}

static Tensor readLike(Node &node, int64_t input, const Tensor &like) {
  return withElements(node.floatInput(input), like.shape(), "each tensor");
}

/// The first `count` inputs, in the shape of the weights.
static Tensors readKept(Node &node, int64_t count) {
  Tensors kept;
  for (int64_t i = 0; i < count; ++i)
    kept.push_back(readLike(node, i, node.input(0)));
  return kept;
}

static Results updateAll(Node &node, int64_t count, const Rule &rule) {
  return rule(readKept(node, count), readLike(node, count, node.input(0)));
}

/// Applies the rule to one row after another, so that a repeated index is updated again.
static Tensors updateRows(ArrayRef<Tensor> tables, const Tensor &named, const Tensor &gradient,
                          const Rule &rule) {
  Tensor indices = checkIndices(asVector(named), tables[0].size(0));
  Tensor rows = withElements(gradient, withRows(indices.size(0), tables[0]), "the gradient");
  Size count = indices.size(0);
  // The body is built even if it never runs, and needs a row to read.
  if (count == 0) {
    indices = pad(indices, {0}, {1});
    rows = rows.builder().full(withRows(1, rows), 0, rows.element());
  }
  auto turn = [&](const Size &k, ArrayRef<Tensor> carried) {
    Tensor index = slice(indices, 0, k, 1);
    Tensors old =
        llvm::map_to_vector<2>(carried, [&](const Tensor &x) { return gather(x, index, 0); });
    Tensors updated = rule(old, slice(rows, 0, k, 1));
    LoopValues next{.appended = Tensors(llvm::drop_begin(updated, carried.size()))};
    for (auto [table, row] : llvm::zip(carried, updated))
      next.carried.push_back(scatter(Combine::Replace, table, index, row, 0));
    return next;
  };
  LoopValues results = loop(indices.builder(), {.count = count}, tables, turn);
  results.carried.append(results.appended);
  return results.carried;
}

/// The indices and the gradient's rows follow the tables.
static Results updateSparsely(Node &node, int64_t count, const Rule &rule) {
  return updateRows(readKept(node, count), node.integerInput(count), node.floatInput(count + 1),
                    rule);
}

static Results rowWiseAdagrad(Node &node) {
  Tensor w = node.floatInput(0), h = node.floatInput(1);
  Tensor perRow = withElements(h, join({{w.size(0)}, Shape(w.rank() - 1, 1)}), "the sums");
  Tensors updated = updateRows({w, perRow}, node.integerInput(2), node.floatInput(3),
                               adagrad(node, 4, /*perRow=*/true));
  return {updated[0], reshape(updated[1], h.shape())};
}

static Results momentumUpdate(Node &node) {
  Tensor w = node.floatInput(3);
  Tensors step = momentumStep(node, readLike(node, 0, w), readLike(node, 1, w));
  return {step[0], step[1], w - step[0]};
}

static Results sparseMomentumUpdate(Node &node) {
  Tensor g = node.floatInput(0), w = node.floatInput(3);
  Tensors updated = updateRows({w, readLike(node, 1, w)}, node.integerInput(4), g,
                               [&](ArrayRef<Tensor> kept, const Tensor &row) -> Tensors {
                                 Tensors step = momentumStep(node, row, kept[1]);
                                 return {kept[0] - step[0], step[1], step[0]};
                               });
  return {reshape(updated[2], g.shape()), updated[1], updated[0]};
}

static Results rmsProp(Node &node) {
  Tensors kept = readKept(node, 3);
  const Tensor &g = kept[0];
  Tensor squares = kept[1] + (1 - node.real("decay", 0.9F)) * (g * g - kept[1]);
  Tensor m = node.real("momentum", 0) * kept[2] +
             readRate(node, 3) * g / sqrt(node.real("epsilon", 1e-5) + squares);
  return {m, squares, m};
}

/// The factor of a layer's learning rate.
static Tensor lars(Node &node) {
  auto norm = [](const Tensor &x) { return sqrt(reduceAll(Combine::Sum, x * x)); };
  Tensor size = norm(node.floatInput(0));
  Tensor factor = asScalar(node.input(3), "the trust") /
                  (norm(node.floatInput(1)) / size + asScalar(node.input(2), "the weight decay") +
                   node.real("offset", 0.5));
  return asVector(
      maximum(minimum(select(size > 0, factor, 1), asScalar(node.input(4), "the limit")),
              node.real("lr_min", 0.02)));
}

void addOptimizers(Registry &ops) {
  ops.add("Lars", "weights gradient decay trust limit", lars);

  ops.add("Adagrad", "weights sums gradient rate",
          [](Node &node) { return updateAll(node, 2, adagrad(node, 3, /*perRow=*/false)); })
      .limits("No `counter_halflife`.");
  ops.add("SparseAdagrad", "weights sums indices gradient rate",
          [](Node &node) { return updateSparsely(node, 2, adagrad(node, 4, /*perRow=*/false)); })
      .limits("No `counter_halflife`.");
  ops.add("RowWiseSparseAdagrad", "weights sums indices gradient rate", rowWiseAdagrad)
      .limits("No `counter_halflife`.");
  ops.add("Adam", "weights moment moment gradient rate counter",
          [](Node &node) { return updateAll(node, 3, adam(node, 4)); })
      .limits("No `enableRAdam`.");
  ops.add("SparseAdam", "weights moment moment indices gradient rate counter",
          [](Node &node) { return updateSparsely(node, 3, adam(node, 5)); })
      .limits("No `enableRAdam`.");
  ops.add("Adadelta", "weights moment moment gradient rate",
          [](Node &node) { return updateAll(node, 3, adadelta(node, 4)); });
  ops.add("SparseAdadelta", "weights moment moment indices gradient rate",
          [](Node &node) { return updateSparsely(node, 3, adadelta(node, 5)); });
  ops.add("RmsProp", "gradient squares momentum rate", rmsProp);
  ops.add("MomentumSGD", "gradient momentum rate", [](Node &node) -> Results {
    return momentumStep(node, node.floatInput(0), readLike(node, 1, node.input(0)));
  });
  ops.add("MomentumSGDUpdate", "gradient momentum rate weights", momentumUpdate);
  ops.add("SparseMomentumSGDUpdate", "gradient momentum rate weights indices",
          sparseMomentumUpdate);
}

} // namespace doppio::frontend::caffe2
