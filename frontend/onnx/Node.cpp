#include "frontend/onnx/Node.h"

#include "frontend/Messages.h"
#include "frontend/onnx/Scope.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

Builder &Node::builder() const { return scope.builder(); }
int64_t Node::opset() const { return scope.opsetOf(source.domain()); }

Value Node::value(int index, StringRef role) {
  if (std::ssize(roles) <= index)
    roles.resize(index + 1);
  roles[index] = role;
  if (index >= source.input_size() || source.input(index).empty())
    return {};
  return scope.lookup(source.input(index));
}

Tensor Node::optionalInput(int index, StringRef role) {
  return value(index, role).tensor("its input " + llvm::Twine(index));
}

Tensor Node::input(int index, StringRef role) {
  Tensor value = optionalInput(index, role);
  if (!value)
    fail("its input {0}{1} is missing", index, role == "input" ? "" : " (" + role.str() + ")");
  return value;
}

Tensor Node::optionalScalar(int index, StringRef role) {
  Tensor value = optionalInput(index, role);
  if (!value)
    return value;
  builder().require(Predicate::Eq, value.numElements(), 1, "the " + role + " must be one number");
  return reshape(value, {});
}

Size Node::sizeInput(int index, StringRef role) {
  input(index, role);
  return evaluateSizes(optionalScalar(index, role), "the " + role).front();
}

Size Node::countInput(int index, StringRef role, Span span) {
  input(index, role);
  return readSizes(optionalScalar(index, role), "the " + role, span).front();
}

llvm::SmallVector<Tensor, 2> Node::inputs() {
  llvm::SmallVector<Tensor, 2> all;
  for (int i = 0; i < std::max(source.input_size(), 1); ++i)
    all.push_back(input(i));
  return all;
}

int Node::numInputs() const { return source.input_size(); }
int Node::numOutputs() const { return source.output_size(); }

bool Node::hasOutput(int index) const {
  return index < numOutputs() && !source.output(index).empty();
}

bool Node::wants(int index) const {
  return hasOutput(index) && schedule.live.contains(source.output(index));
}

const proto::Attribute *Node::find(StringRef name) const {
  for (const proto::Attribute &attribute : source.attribute())
    if (attribute.name() == name)
      return scope.resolve(attribute);
  return nullptr;
}

bool Node::has(StringRef name) const { return find(name) != nullptr; }

const proto::Attribute *Node::read(StringRef name, bool required) {
  readAttributes.push_back(name);
  const proto::Attribute *attribute = find(name);
  if (!attribute && required)
    fail("the attribute '{0}' is missing", name);
  return attribute;
}

namespace {

/// With the codes that ONNX gives them.
enum class Kind : uint8_t { Float = 1, Int = 2, String = 3, Floats = 6, Ints = 7, Strings = 8 };

} // namespace

/// The oldest files do not state the kind, and others leave out a value that is zero or empty.
static bool holds(const proto::Attribute &attribute, Kind kind) {
  if (attribute.type() != 0)
    return attribute.type() == static_cast<int32_t>(kind);
  if (attribute.has_f() || attribute.has_i() || attribute.has_s())
    return kind == (attribute.has_f() ? Kind::Float : attribute.has_i() ? Kind::Int : Kind::String);
  if (!attribute.strings().empty())
    return kind == Kind::Strings;
  return (kind == Kind::Ints && attribute.floats().empty()) ||
         (kind == Kind::Floats && attribute.ints().empty());
}

static void expect(bool condition, StringRef name, StringRef kind) {
  if (!condition)
    fail("the attribute '{0}' must be {1}", name, kind);
}

int64_t Node::getInt(StringRef name, std::optional<int64_t> fallback) {
  const proto::Attribute *attribute = read(name, !fallback);
  if (!attribute)
    return *fallback;
  expect(holds(*attribute, Kind::Int), name, "an integer");
  return attribute->i();
}

double Node::getFloat(StringRef name, std::optional<double> fallback) {
  const proto::Attribute *attribute = read(name, !fallback);
  if (!attribute)
    return *fallback;
  if (holds(*attribute, Kind::Int))
    return static_cast<double>(attribute->i());
  expect(holds(*attribute, Kind::Float), name, "a number");
  return attribute->f();
}

StringRef Node::getString(StringRef name, std::optional<StringRef> fallback) {
  const proto::Attribute *attribute = read(name, !fallback);
  if (!attribute)
    return *fallback;
  expect(holds(*attribute, Kind::String), name, "a string");
  return attribute->s();
}

StringRef Node::getChoice(StringRef name, llvm::ArrayRef<StringRef> choices) {
  StringRef value = getString(name, choices.front());
  if (!llvm::is_contained(choices, value))
    fail("the attribute '{0}' is '{1}', which is not supported; it may be {2}", name, value,
         llvm::join(choices, ", "));
  return value;
}

Ints Node::getInts(StringRef name, const std::optional<Ints> &fallback) {
  const proto::Attribute *attribute = read(name, !fallback);
  if (!attribute)
    return *fallback;
  expect(holds(*attribute, Kind::Ints), name, "a list of integers");
  return {attribute->ints().begin(), attribute->ints().end()};
}

llvm::SmallVector<double> Node::getFloats(StringRef name) {
  const proto::Attribute *attribute = read(name, /*required=*/true);
  expect(holds(*attribute, Kind::Floats), name, "a list of floats");
  return {attribute->floats().begin(), attribute->floats().end()};
}

llvm::SmallVector<StringRef> Node::getStrings(StringRef name) {
  const proto::Attribute *attribute = read(name, /*required=*/false);
  if (!attribute)
    return {};
  expect(holds(*attribute, Kind::Strings), name, "a list of strings");
  return {attribute->strings().begin(), attribute->strings().end()};
}

Array Node::getTensor(StringRef name) {
  const proto::Attribute *attribute = read(name, /*required=*/true);
  if (attribute->has_sparse_tensor() && name == "sparse_value")
    return scope.tensors().read(attribute->sparse_tensor());
  expect(attribute->has_t(), name, "a tensor");
  return scope.tensors().read(attribute->t());
}

Element Node::getElement(StringRef name, std::optional<Element> fallback) {
  const proto::Attribute *attribute = read(name, !fallback);
  if (!attribute)
    return *fallback;
  if (holds(*attribute, Kind::String))
    return elementOfName(attribute->s());
  int64_t code = getInt(name);
  return code == 0 && fallback ? *fallback : elementOfCode(code);
}

std::optional<NarrowType> Node::findNarrowType(StringRef name) {
  const proto::Attribute *attribute = read(name, /*required=*/false);
  if (!attribute || !holds(*attribute, Kind::Int))
    return std::nullopt;
  return narrowTypeOfCode(attribute->i());
}

void Node::refuseFlag(StringRef name) {
  if (getFlag(name))
    fail("the attribute '{0}' is set, which is not supported", name);
}

int64_t Node::getCount(StringRef name, std::optional<int64_t> fallback) {
  int64_t count = getInt(name, fallback);
  if (count < 1 || count > Size::kMaxSymbol)
    fail("the attribute '{0}' must be positive and below 2^31", name);
  return count;
}

bool Node::takesVector(StringRef name, int index) const {
  const proto::Attribute *attribute = find(name);
  return attribute && index < attribute->g().input_size() &&
         attribute->g().input(index).type().tensor().shape().dim_size() == 1;
}

Results Node::importGraph(StringRef name, llvm::ArrayRef<Value> arguments) {
  const proto::Attribute *attribute = read(name, /*required=*/true);
  expect(attribute->has_g(), name, "a graph");
  return scope.importSubgraph(attribute->g(), arguments);
}

Tensor Node::importAgain(StringRef wanted, llvm::ArrayRef<StringRef> names,
                         llvm::ArrayRef<Tensor> values) {
  return scope.importPart(schedule.between(names, wanted), names, values, wanted);
}

std::optional<Shape> Node::findSizes(int index, StringRef name, Span span) {
  if (has(name))
    return toShape(getInts(name));
  if (Tensor list = optionalInput(index, name))
    return readSizes(list, "the " + name, span);
  return std::nullopt;
}

Shape Node::getSizes(int index, StringRef name, Span span) {
  std::optional<Shape> sizes = findSizes(index, name, span);
  if (!sizes)
    fail("it has neither an input nor an attribute '{0}'", name);
  return *sizes;
}

std::optional<Ints> Node::findInts(int index, StringRef name) {
  if (has(name))
    return getInts(name);
  if (Tensor list = optionalInput(index, name))
    return toInts(evaluateSizes(list, "the " + name));
  return std::nullopt;
}

/// Empty for an input that has not been read.
static StringRef roleOf(llvm::ArrayRef<StringRef> roles, int index) {
  return index < std::ssize(roles) ? roles[index] : "";
}

void Node::requireAllRead() const {
  for (int i = 0; i < source.input_size(); ++i)
    if (!source.input(i).empty() && roleOf(roles, i).empty())
      fail("its input {0}, '{1}', is not supported", i, source.input(i));
  llvm::SmallDenseSet<StringRef> seen;
  for (const proto::Attribute &attribute : source.attribute()) {
    StringRef name = attribute.name();
    if (!seen.insert(name).second)
      fail("two attributes are named '{0}'", name);
    // The first operator set has hints on memory, and tools keep notes under underscores.
    if (name != "consumed_inputs" && !name.starts_with("_") &&
        !llvm::is_contained(readAttributes, name) && scope.resolve(attribute))
      fail("the attribute '{0}' is not supported", name);
  }
}

std::string Node::describeInputs() const {
  constexpr int kMaxLines = 12;
  int count = std::min(source.input_size(), kMaxLines);
  llvm::SmallVector<InputLine> lines;
  for (int i = 0; i < count; ++i)
    if (const Tensor *value = scope.findTensor(source.input(i)))
      lines.push_back(
          {roleOf(roles, i).empty() ? "input" : roles[i], source.input(i), value->spec().str()});
  std::string text = frontend::describeInputs(lines);
  if (count < source.input_size())
    text += llvm::formatv("\n  and {0} more", source.input_size() - count);
  return text;
}

} // namespace doppio::frontend::onnx
