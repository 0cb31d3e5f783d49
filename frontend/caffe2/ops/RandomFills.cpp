// First values of weights, drawn when compiling.

#include "frontend/caffe2/FillShape.h"
#include "frontend/caffe2/Registry.h"
#include <cmath>
#include <numbers>
#include <random>

namespace doppio::frontend::caffe2 {

namespace {
/// The standard fixes this engine's output but not that of its distributions, so these are our own.
class Generator {
public:
  explicit Generator(const Node &node) : engine(node.randomSeed()) {}

  /// In [0, 1).
  double uniform() { return static_cast<double>(engine() >> 11) * 0x1p-53; }

  /// Box and Muller's transform.
  double normal() {
    double radius = std::sqrt(-2 * std::log1p(-uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

private:
  std::mt19937_64 engine;
};
} // namespace

static Array draw(Node &node, Element element, llvm::function_ref<double(Generator &)> next) {
  Generator generator(node);
  Array array(element, toInts(readFillShape(node)));
  for (int64_t i = 0; i < array.size(); ++i)
    array.setFloat(i, next(generator));
  return array;
}

static Array uniform(Node &node, double low, double high) {
  return draw(node, Element::F32, [&](Generator &g) { return low + (high - low) * g.uniform(); });
}

static Array normal(Node &node, double mean, double deviation) {
  return draw(node, Element::F32, [&](Generator &g) { return mean + deviation * g.normal(); });
}

static std::pair<double, double> readBounds(Node &node) {
  auto fromInput = [&](int64_t index) {
    return evaluate(asScalar(node.input(index), "a bound"), "the bounds").getFloat(0);
  };
  double low = node.hasInput(1) ? fromInput(1) : node.real("min", 0);
  double high = node.hasInput(1) ? fromInput(2) : node.real("max", 1);
  if (low > high)
    fail("the least value, {0}, is above the greatest, {1}", low, high);
  return {low, high};
}

/// The number of weights at each position along `axis`.
static double fan(Node &node, size_t axis) {
  Shape shape = readFillShape(node);
  if (shape.size() <= axis)
    fail("the shape must have at least {0} axes, but is {1}", axis + 1, toString(shape));
  shape[axis] = 1;
  return static_cast<double>(product(shape).value());
}

void addRandomFills(Registry &ops) {
  ops.add("UniformFill", "shape? min? max?", [](Node &node) {
    auto [low, high] = readBounds(node);
    return uniform(node, low, high);
  });
  ops.add("UniformIntFill", "shape? min? max?", [](Node &node) {
    auto [low, high] = readBounds(node);
    return draw(node, Element::I32,
                [&](Generator &g) { return low + std::floor((high - low + 1) * g.uniform()); });
  });
  ops.add("GaussianFill", "shape?",
          [](Node &node) { return normal(node, node.real("mean", 0), node.real("std", 1)); });
  ops.add("XavierFill", "shape?", [](Node &node) {
    double bound = std::sqrt(3 / fan(node, 0));
    return uniform(node, -bound, bound);
  });
  ops.add("MSRAFill", "shape?",
          [](Node &node) { return normal(node, 0, std::sqrt(2 / fan(node, 1))); });
}

} // namespace doppio::frontend::caffe2
