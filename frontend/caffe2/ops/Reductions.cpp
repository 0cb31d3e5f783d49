// Operators that combine the elements along axes.

#include "frontend/caffe2/ops/Reductions.h"

#include "frontend/caffe2/LegacyBroadcast.h"
#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/caffe2/Statistics.h"
#include "frontend/layers/Layers.h"
#include "frontend/layers/Norms.h"

namespace doppio::frontend::caffe2 {

using Reduction = Tensor (*)(const Tensor &, llvm::ArrayRef<int64_t>);

static Tensor largest(const Tensor &x, llvm::ArrayRef<int64_t> axes) {
  return reduce(Combine::Max, x, axes);
}
static Tensor smallest(const Tensor &x, llvm::ArrayRef<int64_t> axes) {
  return reduce(Combine::Min, x, axes);
}
static Tensor l1Norm(const Tensor &x, llvm::ArrayRef<int64_t> axes) { return sum(abs(x), axes); }
static Tensor l2Norm(const Tensor &x, llvm::ArrayRef<int64_t> axes) {
  return normOfPowers(sum(x * x, axes), 2);
}

static Tensor reduceAxes(Node &node, Reduction reduction) {
  Tensor x = node.input(0);
  Ints axes = node.integers("axes");
  if (axes.empty())
    axes = axisRange(0, x.rank());
  Tensor y = reduction(x, axes);
  return node.flag("keepdims", true) ? y : squeeze(y, axes);
}

static Tensor positionOfExtreme(Node &node, Combine combine) {
  int64_t axis = node.integer("axis", -1);
  Tensor y = argReduce(combine, node.input(0), axis);
  return node.flag("keepdims", true) ? y : squeeze(y, {axis});
}

int64_t readReducedEnd(Node &node, const Tensor &x, bool front) {
  int64_t count = node.count("num_reduce_dim", 0, 1);
  if (count > x.rank())
    fail("the argument 'num_reduce_dim' is {0}, but the input has rank {1}", count, x.rank());
  return front ? count : x.rank() - count;
}

namespace {
/// The input of ReduceFront* or ReduceBack* as a matrix, of which one axis is reduced. With
/// lengths, only so many elements count along it.
struct EndAxes {
  EndAxes(Node &node, bool front) : axis(front ? 0 : 1) {
    Tensor x = node.input(0);
    int64_t cut = readReducedEnd(node, x, front);
    matrix = asMatrix(x, cut);
    kept = front ? sizesFrom(x, cut) : sizesBefore(x, cut);
    if (node.hasInput(1)) {
      Shape shape = matrix.shape();
      shape[axis] = 1;
      lengths =
          checkLengths(withElements(node.integerInput(1), shape, "the lengths"), matrix.size(axis));
    }
  }

  Tensor total() const {
    return sum(lengths ? select(positions(matrix, axis) < lengths, matrix, 0) : matrix, {axis});
  }

  Tensor average() const {
    return lengths ? total() / convert(lengths, matrix.element()) : meanOrZero(matrix, {axis});
  }

  // The first element counts even for a length of 0.
  Tensor peak() const {
    if (!lengths)
      return largest(matrix, {axis});
    Tensor least = matrix.builder().constant(identityOf(Combine::Max, matrix.element()));
    return largest(select(positions(matrix, axis) < maximum(lengths, 1), matrix, least), {axis});
  }

  int64_t axis;
  Tensor matrix, lengths;
  Shape kept;
};
} // namespace

static void addEndReductions(Registry &ops) {
  for (bool front : {true, false})
    for (auto [name, reduction] :
         {std::pair("Sum", &EndAxes::total), {"Mean", &EndAxes::average}, {"Max", &EndAxes::peak}})
      ops.add(llvm::Twine(front ? "ReduceFront" : "ReduceBack") + name, "input lengths?",
              [front, reduction](Node &node) {
                EndAxes input(node, front);
                return reshape((input.*reduction)(), input.kept);
              });
}

/// A vector of one element.
static Tensor sumOrAverage(Node &node, const Tensor &x) {
  return node.flag("average") ? meanOrZero(asVector(x), {0}) : sum(asVector(x), {0});
}

static Tensor lpNorm(Node &node) {
  Tensor x = node.floatInput(0);
  int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2)
    node.refuse("p");
  // Despite the name, no root is taken.
  return sumOrAverage(node, p == 1 ? abs(x) : x * x);
}

/// Of the elements of each channel, and of their squares.
static Results channelPowers(Node &node, Reduction reduction) {
  Tensor x = node.floatInput(0);
  Ints axes = axisRange(0, x.rank());
  llvm::erase(axes, x.axis(node.channelAxis()));
  return {asVector(reduction(x, axes)), asVector(reduction(x * x, axes))};
}

/// Sums over the axes along which the second input would be broadcast.
static Tensor sumReduceLike(Node &node) {
  Tensor x = node.input(0), like = node.input(1), laid = layAgainst(node, like, x);
  Ints axes = axisRange(0, x.rank());
  llvm::erase_if(axes, [&](int64_t axis) { return laid.size(axis) != 1; });
  return reshape(sum(x, axes), like.shape());
}

void addReductions(Registry &ops) {
  for (auto [type, reduction] :
       std::initializer_list<std::pair<const char *, Reduction>>{{"ReduceSum", sum},
                                                                 {"ReduceMean", meanOrZero},
                                                                 {"ReduceMax", largest},
                                                                 {"ReduceMin", smallest},
                                                                 {"ReduceL1", l1Norm},
                                                                 {"ReduceL2", l2Norm}})
    ops.add(type, [reduction](Node &node) { return reduceAxes(node, reduction); });
  ops.add("Moments", [](Node &node) -> Results {
    return {reduceAxes(node, meanOrZero), reduceAxes(node, variance)};
  });
  ops.add("ArgMax", [](Node &node) { return positionOfExtreme(node, Combine::Max); })
      .refusesGradient();
  ops.add("ArgMin", [](Node &node) { return positionOfExtreme(node, Combine::Min); })
      .refusesGradient();
  addEndReductions(ops);

  for (auto [type, axis] : {std::pair("ColwiseMax", 1), {"RowwiseMax", 2}})
    ops.add(type, [axis](Node &node) {
      return squeeze(largest(withRank(node.input(0), 3, "the input"), {axis}), {axis});
    });
  ops.add("SumElements", [](Node &node) { return reshape(sumOrAverage(node, node.input(0)), {}); });
  ops.add("SumElementsInt",
          [](Node &node) { return reduceAll(Combine::Sum, node.integerInput(0)); })
      .noGradient();
  ops.add("SumSqrElements", [](Node &node) {
    return reshape(sumOrAverage(node, node.input(0) * node.input(0)), {});
  });
  ops.add("LpNorm", lpNorm).limits("`p` is 1 or 2.");
  ops.add("SumReduceLike", "input like", sumReduceLike);
  ops.add("ReduceTailSum",
          [](Node &node) { return asVector(sum(asMatrix(node.input(0), 1), {1})); });
  ops.add("ChannelStats", [](Node &node) { return channelPowers(node, sum); });
  ops.add("BatchMoments", [](Node &node) { return channelPowers(node, meanOrZero); });
}

} // namespace doppio::frontend::caffe2
