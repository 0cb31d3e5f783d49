#include "frontend/onnx/GraphInputs.h"

#include "frontend/Files.h"
#include "frontend/onnx/DataTypes.h"
#include "ir/Error.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

using Dimension = proto::Type::Dimension;

/// Some converters write -1 for a size that is not fixed.
static bool isFixed(const Dimension &dimension) {
  return dimension.has_value() && dimension.value() >= 0;
}

/// Whether equal text promises equal sizes, as that of an expression or a placeholder does not.
static bool isNamed(const Dimension &dimension) {
  StringRef text = dimension.param();
  return !isFixed(dimension) && !text.empty() && !llvm::isDigit(text.front()) && text != "None" &&
         text.find_first_of("+-*/%(),?") == StringRef::npos;
}

Summary::Tensor declaredTensor(const proto::ValueInfo &value) {
  const proto::Type::Dense &type = value.type().tensor();
  Summary::Tensor tensor{value.name(), nameOfCode(type.elem_type())};
  if (type.has_shape())
    tensor.sizes.emplace();
  for (const Dimension &dimension : type.shape().dim())
    if (isFixed(dimension))
      tensor.sizes->emplace_back(dimension.value());
    else if (isNamed(dimension))
      tensor.sizes->emplace_back(Size::symbol(dimension.param()));
    else
      tensor.sizes->emplace_back();
  return tensor;
}

void requireTensorType(const proto::Type &type) {
  if (!type.has_tensor() && type.kind_case() != proto::Type::KIND_NOT_SET)
    fail("it is not a dense tensor; sequences, maps and optional values are not supported");
  if (int32_t code = type.tensor().elem_type())
    elementOfCode(code);
}

namespace {

/// Gives each input a type. Every given type is noted before any input is typed.
class InputTyper {
public:
  InputTyper(const InputTypes &given, SizeNames &names) : given(given), names(names) {}

  void note(const proto::ValueInfo &input);
  TensorSpec typeOf(const proto::ValueInfo &input);

private:
  Size freshSymbol(StringRef input, size_t axis);

  const InputTypes &given;
  SizeNames &names;
  llvm::StringMap<size_t> occurrences;
  /// What the user made of the file's names, which also holds for the inputs they did not type.
  llvm::StringMap<Size> meanings;
  llvm::StringSet<> symbols;
};

} // namespace

std::optional<TensorSpec> givenType(const proto::ValueInfo &input, const InputTypes &given) {
  std::optional<TensorSpec> spec = given.find(input.name());
  if (!spec)
    return std::nullopt;
  const proto::Type::Dense &declared = input.type().tensor();
  bool fits = !declared.has_shape() || declared.shape().dim_size() == spec->rank();
  for (auto [dimension, size] : llvm::zip(declared.shape().dim(), spec->shape))
    fits &= !isFixed(dimension) || size == dimension.value();
  // Sample arrays often have NumPy's default element types, so only their shapes count.
  Element element = declared.elem_type() ? elementOfCode(declared.elem_type()) : spec->element;
  if (!fits || (given.isDeclared(input.name()) && element != spec->element))
    fail("input '{0}' is given the type {1}, but the model declares {2}; only the sizes that the "
         "model leaves open can be chosen",
         input.name(), *spec, declaredTensor(input).type());
  return TensorSpec{element, spec->shape};
}

void InputTyper::note(const proto::ValueInfo &input) {
  about("input '" + input.name() + "'", [&] { requireTensorType(input.type()); });
  const auto &dimensions = input.type().tensor().shape().dim();
  for (const Dimension &dimension : dimensions)
    symbols.insert(dimension.param());
  std::optional<TensorSpec> spec = givenType(input, given);
  if (!spec)
    return;
  for (const Size &size : spec->shape)
    size.forEachVariable([&](const Atom &symbol) { symbols.insert(symbol.name); });
  for (auto [dimension, size] : llvm::zip(dimensions, spec->shape))
    if (isNamed(dimension))
      meanings.try_emplace(dimension.param(), size);
}

Size InputTyper::freshSymbol(StringRef input, size_t axis) {
  std::string name = llvm::formatv("{0}_{1}", input, axis);
  while (!symbols.insert(name).second)
    name += '_';
  return Size::symbol(name);
}

TensorSpec InputTyper::typeOf(const proto::ValueInfo &input) {
  if (std::optional<TensorSpec> spec = givenType(input, given))
    return *spec;
  const proto::Type::Dense &declared = input.type().tensor();
  if (!declared.elem_type() || !declared.has_shape())
    InputTypes::failUnknown(input.name());
  TensorSpec spec{elementOfCode(declared.elem_type()), {}};
  for (const Dimension &dimension : declared.shape().dim()) {
    const std::string &name = dimension.param();
    if (isFixed(dimension))
      spec.shape.push_back(dimension.value());
    else if (isNamed(dimension))
      spec.shape.push_back(meanings.contains(name) ? meanings.at(name)
                                                   : names.sizeOf(name, occurrences[name]++));
    else
      spec.shape.push_back(freshSymbol(input.name(), spec.shape.size()));
  }
  return spec;
}

std::vector<const proto::ValueInfo *> passedInputs(const proto::Graph &graph,
                                                   const InputTypes &given) {
  llvm::StringSet<> initialized;
  for (const proto::Tensor &tensor : graph.initializer())
    initialized.insert(tensor.name());
  for (const proto::SparseTensor &tensor : graph.sparse_initializer())
    initialized.insert(tensor.values().name());

  std::vector<std::string> names;
  std::vector<const proto::ValueInfo *> passed;
  for (const proto::ValueInfo &input : graph.input())
    if (!initialized.contains(input.name()) || given.isDeclared(input.name())) {
      names.push_back(input.name());
      passed.push_back(&input);
    }
  given.requireKnown(names);
  return passed;
}

std::vector<GraphInput> typeInputs(const proto::Graph &graph, const InputTypes &given,
                                   SizeNames &sizes) {
  std::vector<const proto::ValueInfo *> passed = passedInputs(graph, given);
  InputTyper typer(given, sizes);
  for (const proto::ValueInfo *input : passed)
    typer.note(*input);
  std::vector<GraphInput> inputs;
  inputs.reserve(passed.size());
  for (const proto::ValueInfo *input : passed)
    inputs.push_back({input->name(), typer.typeOf(*input)});
  return inputs;
}

} // namespace doppio::frontend::onnx
