// Random tensors. An init net draws them when compiling, and any other net on each call.

#include "frontend/caffe2/FillShape.h"
#include "frontend/caffe2/Registry.h"
#include "ir/Allowance.h"
#include <cmath>
#include <numbers>
#include <random>

namespace doppio::frontend::caffe2 {

namespace {
/// The standard fixes this engine's output but not that of its distributions, so these are our own.
class Generator {
public:
  explicit Generator(const Node &node) : engine(node.definition().seed) {}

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
  TensorSpec spec{element, readFillShape(node)};
  mlir::MLIRContext *context = node.builder().context();
  Allowance::of(context).spendConstant(spec.toType(context));
  Array array(element, toInts(spec.shape));
  for (int64_t i = 0; i < array.size(); ++i)
    array.setFloat(i, next(generator));
  return array;
}

static bool drawsOnce(Node &node) { return node.context().phase == Phase::Init; }

/// With `whole`, they are integers, and `high` is among them.
static Results uniform(Node &node, const Tensor &low, const Tensor &high, bool whole = false) {
  Element element = whole ? Element::I32 : Element::F32;
  node.builder().check(low <= high, "the least value is above the greatest");
  if (drawsOnce(node)) {
    double from = evaluate(low, "the bounds").getFloat(0);
    double span = evaluate(high, "the bounds").getFloat(0) - from + whole;
    return draw(node, element, [&](Generator &g) {
      double offset = span * g.uniform();
      return from + (whole ? std::floor(offset) : offset);
    });
  }
  Shape shape = readFillShape(node);
  if (!whole)
    return convert(low, element) + convert(high - low, element) * node.uniform(shape);
  // One draw has 24 bits, too few for a range of int32.
  Tensor fine = convert(node.uniform(shape), Element::F64) +
                convert(node.uniform(shape), Element::F64) * 0x1p-24;
  return convert(minimum(low + floor((high - low + 1) * fine), high), element);
}

static Results normal(Node &node, double mean, double deviation) {
  if (drawsOnce(node))
    return draw(node, Element::F32, [&](Generator &g) { return mean + deviation * g.normal(); });
  Shape shape = readFillShape(node);
  Tensor radius = sqrt(-2 * log1p(-node.uniform(shape)));
  return mean + deviation * radius * cos(2 * std::numbers::pi * node.uniform(shape));
}

static Results uniformInBounds(Node &node, bool whole) {
  auto bound = [&](int64_t input, llvm::StringRef name, double fallback) {
    return node.hasInput(1) ? convert(asScalar(node.input(input), "a bound"), Element::F64)
                            : node.builder().scalar(node.real(name, fallback), Element::F64);
  };
  Tensor low = bound(1, "min", 0);
  return uniform(node, low, bound(2, "max", 1), whole);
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
  constexpr const char *kOwnNumbers = "The numbers differ from Caffe2's.";
  ops.add("UniformFill", "shape? min? max?",
          [](Node &node) { return uniformInBounds(node, /*whole=*/false); })
      .limits(kOwnNumbers);
  ops.add("UniformIntFill", "shape? min? max?",
          [](Node &node) { return uniformInBounds(node, /*whole=*/true); })
      .noGradient()
      .limits(kOwnNumbers);
  ops.add("GaussianFill", "shape?",
          [](Node &node) { return normal(node, node.real("mean", 0), node.real("std", 1)); })
      .noGradient()
      .limits(kOwnNumbers);
  ops.add("XavierFill", "shape?",
          [](Node &node) {
            Tensor bound = node.builder().scalar(std::sqrt(3 / fan(node, 0)), Element::F64);
            return uniform(node, -bound, bound);
          })
      .noGradient()
      .limits(kOwnNumbers);
  ops.add("MSRAFill", "shape?",
          [](Node &node) { return normal(node, 0, std::sqrt(2 / fan(node, 1))); })
      .noGradient()
      .limits(kOwnNumbers);
}

} // namespace doppio::frontend::caffe2
