// Operators that make a tensor from numbers and sizes.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "ir/builder/Control.h"

#include <cmath>

namespace doppio::frontend::onnx {

static Array constantValue(Node &node) {
  if (node.has("value_float"))
    return Array::ofFloats(Element::F32, {}, node.getFloat("value_float"));
  if (node.has("value_int"))
    return Array::ofInts(Element::I64, {}, node.getInt("value_int"));
  if (node.has("value_floats")) {
    llvm::SmallVector<double> values = node.getFloats("value_floats");
    return Array::ofFloats(Element::F32, std::ssize(values), values);
  }
  if (node.has("value_ints")) {
    Ints values = node.getInts("value_ints");
    return Array::ofInts(Element::I64, std::ssize(values), values);
  }
  if (node.has("value_string") || node.has("value_strings"))
    fail("strings are not supported");
  return node.getTensor(node.has("sparse_value") ? "sparse_value" : "value");
}

static Tensor importConstantOfShape(Node &node) {
  Shape shape = readSizes(node.input(0, "shape"), "the shape");
  Array value = node.has("value") ? node.getTensor("value") : Array(Element::F32, {});
  if (value.size() != 1)
    fail("the attribute 'value' must be one number");
  return broadcastTo(node.builder().constant(value.reshaped({})), shape);
}

/// As u64, which holds the distance between any two i64.
static Tensor countSteps(const Tensor &start, const Tensor &limit, const Tensor &step) {
  Tensor rises = step > 0, low = select(rises, start, limit), high = select(rises, limit, start);
  Tensor distance = convert(high - low, Element::U64);
  return select(low < high, (distance - 1) / convert(abs(step), Element::U64) + 1, 0);
}

/// For a range that data decides.
static Size measureRange(const Tensor &start, const Tensor &limit, const Tensor &step) {
  Element wide = isFloat(step.element()) ? Element::F64 : Element::I64;
  Tensor from = convert(start, wide), to = convert(limit, wide), by = convert(step, wide);
  step.builder().check(notEqual(by, 0), "the step is zero");
  Tensor length = isFloat(wide) ? ceil((to - from) / by) : countSteps(from, to, by);
  step.builder().check(length <= Size::kMaxSymbol, "the range is too long");
  return bindSize(convert(length, Element::I64));
}

static Size rangeLength(Node &node) {
  Element element = node.input(0, "start").element();
  node.input(1, "limit");
  node.input(2, "step");
  if (isFloat(element)) {
    auto number = [&](int index, llvm::StringRef role) -> std::optional<double> {
      std::optional<Array> array = tryEvaluate(node.optionalScalar(index, role));
      return array ? std::optional(array->getFloat(0)) : std::nullopt;
    };
    std::optional<double> from = number(0, "start"), to = number(1, "limit"),
                          by = number(2, "step");
    if (from && to && by) {
      double length = std::ceil((*to - *from) / *by);
      if (!(std::fabs(length) < 0x1p62))
        fail("the range from {0} to {1} by {2} has no end", *from, *to, *by);
      return static_cast<int64_t>(std::max(length, 0.0));
    }
  }
  Tensors bounds{node.optionalScalar(0, "start"), node.optionalScalar(1, "limit"),
                 node.optionalScalar(2, "step")};
  if (!llvm::all_of(bounds, [](const Tensor &x) { return tryEvaluateSizes(x).has_value(); }))
    return measureRange(bounds[0], bounds[1], bounds[2]);
  Size span = node.sizeInput(1, "limit") - node.sizeInput(0, "start");
  Size stride = node.sizeInput(2, "step");
  if (provablyNonNegative(-stride)) {
    span = -span;
    stride = -stride;
  }
  node.builder().require(Predicate::Ge, stride, 1, "the step is zero, or changes its sign");
  return ceilDiv(node.builder().provesAtLeast(span, 0) ? span : max(span, 0), stride);
}

static Tensor importRange(Node &node) {
  node.ignore("stash_type");
  Tensor counter = node.builder().iota(rangeLength(node));
  Tensor start = node.optionalScalar(0, "start"), step = widenHalf(node.optionalScalar(2, "step"));
  return convert(convert(counter, step.element()) * step + widenHalf(start), start.element());
}

static Tensor importEyeLike(Node &node) {
  Tensor x = node.input(0);
  if (x.rank() != 2)
    fail("the input must be a matrix");
  return convert(equal(positions(x, 1) - positions(x, 0), node.getInt("k", 0)),
                 node.getElement("dtype", x.element()));
}

void addConstants(Operators &ops) {
  ops.add("Constant", [](Node &node) { return node.builder().constant(constantValue(node)); })
      .noGradient();
  ops.add("ConstantOfShape", importConstantOfShape).noGradient();
  ops.add("Range", importRange);
  ops.add("EyeLike", importEyeLike).noGradient();
}

} // namespace doppio::frontend::onnx
