#include "frontend/caffe2/Node.h"

#include "ir/Locations.h"
#include "ir/builder/Training.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

void Node::warn(const Twine &message) const {
  std::string located = withNode(builder().location(), message.str());
  if (shared.warnings.insert(located).second)
    shared.warn(located);
}

const Argument *Node::argument(StringRef name) const {
  sought.insert(name);
  return op.argument(name);
}

/// One letter is wrong, or two are swapped.
static bool isSlipFor(StringRef typed, StringRef name) {
  unsigned edits = typed.edit_distance_insensitive(name, /*AllowReplacements=*/true, 2);
  return edits < 2 ||
         (edits == 2 && std::is_permutation(typed.begin(), typed.end(), name.begin(), name.end()));
}

void Node::warnOfMisspelledArguments() const {
  // A gradient's operator has all the arguments of the forward one.
  if (op.isGradient || StringRef(op.type).ends_with("Gradient"))
    return;
  for (const Argument &given : op.arguments) {
    if (sought.contains(given.name))
      continue;
    SmallVector<StringRef> meant;
    for (StringRef name : sought.keys())
      if (isSlipFor(given.name, name) && !op.argument(name))
        meant.push_back(name);
    if (!meant.empty())
      warn("the argument '" + given.name + "' is ignored, as in Caffe2; did you mean '" +
           *min_element(meant) + "'?");
  }
}

Tensor Node::input(int64_t index) const {
  if (!hasInput(index))
    fail("it needs {0} inputs, but has {1}", index + 1, numInputs());
  return blobs.read(op.inputs[index]);
}

Tensor Node::typedInput(int64_t index, bool (*admits)(Element), StringRef kind) const {
  Tensor x = input(index);
  if (!admits(x.element()))
    fail("'{0}' must hold {1}, but holds {2}", op.inputs[index], kind, x.element());
  return x;
}

Tensor Node::floatInput(int64_t index) const { return typedInput(index, isFloat, "floats"); }

Tensor Node::integerInput(int64_t index) const { return typedInput(index, isInteger, "integers"); }

Tensor Node::boolInput(int64_t index) const {
  return typedInput(index, [](Element element) { return element == Element::Bool; }, "bools");
}

Tensor Node::setting(int64_t index) const {
  Tensor x = floatInput(index);
  markUntrained(x);
  return x;
}

SmallVector<Tensor> Node::inputs() const {
  return map_to_vector(op.inputs, [&](StringRef name) { return blobs.read(name); });
}

template <typename T>
static T orRequired(StringRef name, std::optional<T> fallback) {
  if (!fallback)
    fail("the argument '{0}' is missing", name);
  return *fallback;
}

int64_t Node::integer(StringRef name, std::optional<int64_t> fallback) const {
  const Argument *found = argument(name);
  if (!found)
    return orRequired(name, fallback);
  if (!found->integer)
    fail("the argument '{0}' must be an integer", name);
  return *found->integer;
}

int64_t Node::count(StringRef name, int64_t least, std::optional<int64_t> fallback) const {
  int64_t value = integer(name, fallback);
  if (value < least)
    fail("the argument '{0}' must be at least {1}, but is {2}", name, least, value);
  if (value > INT32_MAX)
    fail("the argument '{0}' is too large: {1}", name, value);
  return value;
}

double Node::real(StringRef name, std::optional<double> fallback) const {
  const Argument *found = argument(name);
  if (!found)
    return orRequired(name, fallback);
  if (found->real)
    return *found->real;
  if (!found->integer)
    fail("the argument '{0}' must be a number", name);
  return static_cast<double>(*found->integer);
}

bool Node::flag(StringRef name, bool fallback) const { return integer(name, fallback) != 0; }

StringRef Node::text(StringRef name, StringRef fallback) const {
  const Argument *found = argument(name);
  if (!found)
    return fallback;
  if (!found->text)
    fail("the argument '{0}' must be a string", name);
  return *found->text;
}

static bool isListOfNumbers(const Argument &argument) {
  return !argument.real && !argument.integer && !argument.text && argument.texts.empty();
}

Ints Node::integers(StringRef name) const {
  const Argument *found = argument(name);
  if (!found)
    return {};
  if (!isListOfNumbers(*found) || found->reals)
    fail("the argument '{0}' must be a list of integers", name);
  return {found->integers.begin(), found->integers.end()};
}

Array Node::reals(StringRef name) const {
  const Argument *found = argument(name);
  if (!found)
    return {Element::F32, {0}};
  if (!isListOfNumbers(*found))
    fail("the argument '{0}' must be a list of numbers", name);
  if (found->reals)
    return *found->reals;
  return Array::ofInts(Element::F32, {std::ssize(found->integers)}, found->integers);
}

ArrayRef<std::string> Node::texts(StringRef name) const {
  const Argument *found = argument(name);
  return found ? ArrayRef(found->texts) : ArrayRef<std::string>();
}

const Net &Node::subnet(StringRef name) const {
  const Net *net = op.subnet(name);
  if (!net)
    fail("the argument '{0}' must be a net", name);
  return *net;
}

bool Node::channelsLast() const {
  StringRef order = text("order", "NCHW");
  if (!order.equals_insensitive("NCHW") && !order.equals_insensitive("NHWC"))
    refuse("order");
  return order.equals_insensitive("NHWC");
}

Element Node::elementType(StringRef name, std::optional<Element> fallback) const {
  struct DataType {
    int64_t number;
    StringLiteral name;
    Element element;
  };
  static constexpr DataType kTypes[] = {
      {1, "float", Element::F32},  {2, "int32", Element::I32},  {5, "bool", Element::Bool},
      {6, "uint8", Element::U8},   {7, "int8", Element::I8},    {8, "uint16", Element::U16},
      {9, "int16", Element::I16},  {10, "int64", Element::I64}, {12, "float16", Element::F16},
      {13, "double", Element::F64}};

  const Argument *found = argument(name);
  if (!found)
    return orRequired(name, fallback);
  for (const DataType &type : kTypes)
    if (found->integer == type.number ||
        (found->text && type.name.equals_insensitive(*found->text)))
      return type.element;
  refuse(name, "it names no numeric type");
}

Tensor Node::uniform(ArrayRef<Size> shape) const {
  ++shared.draws;
  return doppio::uniform(builder(), shape);
}

void Node::refuse(StringRef name, StringRef reason) const {
  std::string value;
  if (const Argument *found = argument(name)) {
    if (found->integer)
      value = formatv(" = {0}", *found->integer);
    else if (found->text)
      value = formatv(" = '{0}'", *found->text);
    else if (!found->integers.empty())
      value = " = " + toString(toShape(found->integers));
  }
  fail("the argument '{0}'{1} is not supported{2}{3}", name, value, reason.empty() ? "" : ": ",
       reason);
}

} // namespace doppio::frontend::caffe2
