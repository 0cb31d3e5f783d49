// Tensors that are made from arguments.

#include "frontend/caffe2/FillShape.h"
#include "frontend/caffe2/Registry.h"

namespace doppio::frontend::caffe2 {

static Tensor constantFill(Node &node) {
  Builder &builder = node.builder();
  Shape shape = readFillShape(node);
  if (node.hasInput(1)) {
    Tensor value = asScalar(node.input(1), "the value");
    return broadcastTo(convert(value, node.elementType("dtype", Element::F32)), shape);
  }
  const Argument *value = node.argument("value");
  bool isInteger = value && value->integer;
  Element element = node.elementType("dtype", isInteger ? Element::I64 : Element::F32);
  if (!isInteger)
    return builder.full(shape, node.real("value", 0), element);
  return broadcastTo(builder.constant(Array::ofInts(element, {}, {node.integer("value")})), shape);
}

static Results givenFill(Node &node, Element element) {
  Shape wanted = readFillShape(node);
  Ints shape{isFloat(element) ? node.reals("values").size() : std::ssize(node.integers("values"))};
  if (isStatic(wanted))
    shape = toInts(wanted);
  auto read = [&] {
    if (!isFloat(element))
      return Array::ofInts(element, shape, node.integers("values"));
    Array values = node.reals("values");
    if (element == Element::F32 && product(toShape(shape)) == values.size())
      return values.reshaped(shape);
    return Array::ofFloats(element, shape, values.floats());
  };
  if (isStatic(wanted))
    return read();
  return withElements(node.builder().constant(read()), wanted, "the argument 'values'");
}

static Array givenBytes(Node &node, llvm::ArrayRef<int64_t> shape) {
  auto bytes = std::make_shared<std::string>(node.texts("values").front());
  return {Element::U8, Ints(shape), *bytes, bytes};
}

static Array byteStringFill(Node &node) {
  if (node.texts("values").size() != 1)
    fail("the argument 'values' must be a list of one string");
  return givenBytes(node, toInts(readFillShape(node)));
}

static Results stringFill(Node &node) {
  llvm::ArrayRef<std::string> values = node.texts("values");
  if (values.size() != 1)
    return {Opaque{"a list of strings"}};
  return {Opaque{"a string", givenBytes(node, {std::ssize(values.front())})}};
}

// From one element of the diagonal to the next is the sum of the strides, also past its end.
static Tensor diagonalFill(Node &node) {
  Builder &builder = node.builder();
  Shape shape = readFillShape(node);
  if (shape.size() < 2)
    fail("the shape must have at least 2 axes, but is {0}", toString(shape));
  const Argument *value = node.argument("value");
  Element element =
      node.elementType("dtype", value && value->integer ? Element::I64 : Element::F32);
  Size step = 0;
  for (size_t axis = 1; axis <= shape.size(); ++axis)
    step += product(llvm::ArrayRef(shape).drop_front(axis));
  if (shape.size() > 2)
    for (const Size &size : shape)
      builder.require(Predicate::Eq, size, shape[0],
                      "with more than 2 axes, all sizes must be equal");
  Tensor isOn = equal(rem(builder.iota(product(shape)), step), 0);
  return reshape(select(isOn, builder.scalar(node.real("value", 0), element), 0), shape);
}

/// For floats, or a step that data decides.
static Tensor rangeOnEachCall(Node &node) {
  Builder &builder = node.builder();
  Element element = node.input(0).element(), wide = isFloat(element) ? element : Element::I64;
  auto read = [&](int64_t input) { return convert(asScalar(node.input(input), "a bound"), wide); };
  Tensor start = node.hasInput(1) ? read(0) : builder.scalar(0.0, wide);
  Tensor span = read(node.hasInput(1) ? 1 : 0) - start;
  Tensor step = node.hasInput(2) ? read(2) : builder.scalar(1.0, wide);
  builder.check(notEqual(step, 0), "the step is zero");
  Tensor count = isFloat(wide) ? convert(ceil(span / step), Element::I64)
                               : select(step > 0, span + step - 1, span) / step;
  Tensor turns = builder.iota(asCount(maximum(count, 0), "the number of elements"));
  return convert(convert(turns, wide) * step + start, element);
}

/// The inputs are the stop; or the start, the stop and perhaps the step. Where integers go down,
/// Caffe2 leaves out a last element that is less than a step from the stop.
static Tensor range(Node &node) {
  std::optional<Array> known;
  if (node.hasInput(2))
    known = tryEvaluate(asScalar(node.input(2), "the step"));
  if (isFloat(node.input(0).element()) || (node.hasInput(2) && !known))
    return rangeOnEachCall(node);
  auto bound = [&](int64_t index) { return asSize(node.integerInput(index), "a bound"); };
  Size start = node.hasInput(1) ? bound(0) : 0, stop = bound(node.hasInput(1) ? 1 : 0);
  int64_t step = known ? known->getInt(0) : 1;
  if (step == 0)
    fail("the step is zero");
  Size count = max(step > 0 ? ceilDiv(stop - start, step) : floorDiv(start - stop, -Size(step)), 0);
  return convert(node.builder().iota(count) * step + start, node.input(0).element());
}

void addFills(Registry &ops) {
  ops.add("ConstantFill", "shape? value?", constantFill);
  ops.add("GivenTensorFill", "shape?",
          [](Node &node) { return givenFill(node, node.elementType("dtype", Element::F32)); })
      .noGradient();
  for (auto [name, element] : {std::pair("Double", Element::F64),
                               {"Int16", Element::I16},
                               {"Int", Element::I32},
                               {"Int64", Element::I64},
                               {"Bool", Element::Bool}})
    ops.add(llvm::Twine("GivenTensor") + name + "Fill", "shape?",
            [element](Node &node) { return givenFill(node, element); })
        .noGradient();
  ops.add("GivenTensorByteStringToUInt8Fill", "shape?", byteStringFill).noGradient();
  ops.add("GivenTensorStringFill", "shape?", stringFill)
      .noGradient()
      .limits("Only ByteWeightDequant can read it.");
  ops.add("RangeFill", "shape?",
          [](Node &node) {
            Shape shape = readFillShape(node);
            return reshape(convert(node.builder().iota(product(shape)), Element::F32), shape);
          })
      .noGradient();
  ops.add("Range", "bound bound? step?", range)
      .limits("As in Caffe2, integers that go down end at least a step before the stop.");
  ops.add("DiagonalFill", "shape?", diagonalFill).noGradient();
  ops.add("Float16ConstantFill", "",
          [](Node &node) {
            return node.builder().full(readFillShape(node), node.real("value", 0), Element::F16);
          })
      .noGradient();
}

} // namespace doppio::frontend::caffe2
