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

static Array givenFill(Node &node, Element element) {
  Ints shape = toInts(readFillShape(node));
  if (!isFloat(element))
    return Array::ofInts(element, shape, node.integers("values"));
  Array values = node.reals("values");
  if (element == Element::F32 && product(toShape(shape)) == values.size())
    return values.reshaped(shape);
  return Array::ofFloats(element, shape, values.floats());
}

static Array givenBytes(Node &node) {
  const Argument *values = node.argument("values");
  if (!values || values->texts.size() != 1)
    fail("the argument 'values' must be a list of one string");
  auto bytes = std::make_shared<std::string>(values->texts.front());
  return {Element::U8, toInts(readFillShape(node)), *bytes, bytes};
}

/// The inputs are the stop; or the start, the stop and perhaps the step.
static Tensor range(Node &node) {
  auto bound = [&](int64_t index) { return asSize(node.integerInput(index), "a bound"); };
  Size start = node.hasInput(1) ? bound(0) : 0, stop = bound(node.hasInput(1) ? 1 : 0);
  int64_t step = node.hasInput(2)
                     ? evaluate(asScalar(node.integerInput(2), "the step"), "the step").getInt(0)
                     : 1;
  if (step == 0)
    fail("the step is zero");
  Size count = max(ceilDiv(step > 0 ? stop - start : start - stop, abs(Size(step))), 0);
  return convert(node.builder().iota(count) * step + start, node.input(0).element());
}

void addFills(Registry &ops) {
  ops.add("ConstantFill", "shape? value?", constantFill);
  ops.add("GivenTensorFill", "shape?",
          [](Node &node) { return givenFill(node, node.elementType("dtype", Element::F32)); });
  for (auto [name, element] : {std::pair("Double", Element::F64),
                               {"Int16", Element::I16},
                               {"Int", Element::I32},
                               {"Int64", Element::I64},
                               {"Bool", Element::Bool}})
    ops.add(llvm::Twine("GivenTensor") + name + "Fill", "shape?",
            [element](Node &node) { return givenFill(node, element); });
  ops.add("GivenTensorByteStringToUInt8Fill", "shape?", givenBytes);
  ops.add("RangeFill", "shape?", [](Node &node) {
    Shape shape = readFillShape(node);
    return reshape(convert(node.builder().iota(product(shape)), Element::F32), shape);
  });
  ops.add("Range", "bound bound? step?", range);
}

} // namespace doppio::frontend::caffe2
