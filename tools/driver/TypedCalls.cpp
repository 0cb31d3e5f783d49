#include "tools/driver/TypedCalls.h"

#include "ir/Symbols.h"
#include "ir/Types.h"
#include "tools/driver/CSyntax.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using doppio::codegen::Manifest;

namespace doppio::driver {
namespace {

struct Parameter {
  bool isResult;
  std::string name;
  TensorSpec spec;
  std::string identifier;
};

class Writer {
public:
  explicit Writer(StringRef model);
  void writeEntry(const Manifest::Entry &entry);

  std::string text;

private:
  Parameter describe(bool isResult, StringRef name, mlir::Type type);
  /// Whether the sizes of the entry's inputs decide it, and neither data nor carried state does.
  bool isKnown(const Size &size) const;
  bool isArray(const Parameter &tensor) const {
    return all_of(tensor.spec.shape, [&](const Size &size) { return isKnown(size); });
  }
  void writeSizeMacro(const Twine &macro, const Size &size);
  void writeMacros(const Parameter &tensor);
  std::string declare(const Parameter &tensor) const;
  void writeBody(const Manifest::Entry &entry, ArrayRef<Parameter> tensors);

  raw_string_ostream os{text};
  StringRef model;
  Identifiers identifiers;
  /// Entries share the macros of their common tensors.
  StringMap<std::string> described;
  StringMap<std::string> symbolIdentifiers;
  /// Those of the inputs of the entry that is being written.
  SmallVector<std::string> symbols;
  /// Their names, in the order in which the inputs have them. Twins share one, and its parameter.
  SmallVector<std::string> sizeNames;
};

} // namespace

/// C has no portable types for the floats of 16 bits, nor a bool that is sure to be one byte.
static std::string typeOf(Element element) {
  if (element == Element::F32 || element == Element::F64)
    return element == Element::F32 ? "float" : "double";
  return formatv("{0}int{1}_t", isSigned(element) ? "" : "u", 8 * bytesOf(element));
}

static StringRef codeOf(Element element) {
  if (element == Element::Bool || element == Element::BF16)
    return element == Element::Bool ? "DOPPIO_BOOL" : "DOPPIO_BFLOAT";
  return isFloat(element) ? "DOPPIO_FLOAT" : isSigned(element) ? "DOPPIO_INT" : "DOPPIO_UINT";
}

Writer::Writer(StringRef model) : model(model) {
  identifiers.reserve("out_error");
  identifiers.reserve((model + "_model").str());
}

bool Writer::isKnown(const Size &size) const {
  bool known = true;
  size.forEachVariable([&](const Atom &atom) { known &= is_contained(symbols, atom.name); });
  return known;
}

void Writer::writeSizeMacro(const Twine &macro, const Size &size) {
  if (!isKnown(size))
    return;
  Size shown = withoutTwins(size);
  SmallVector<StringRef> parameters;
  for (const std::string &name : sizeNames)
    if (shown.dependsOn(Size::symbol(name)))
      parameters.push_back(symbolIdentifiers.at(name));
  std::string value = sizeExpression(
      shown, [&](StringRef symbol) { return "(int64_t)(" + symbolIdentifiers.at(symbol) + ")"; });
  if (parameters.empty())
    os << "#define " << macro << ' ' << value << '\n';
  else
    os << "#define " << macro << '(' << join(parameters, ", ") << ") (" << value << ")\n";
}

void Writer::writeMacros(const Parameter &tensor) {
  std::string stem = StringRef((model + "_" + tensor.identifier).str()).upper();
  os << "\n#define " << stem << "_NAME " << stringLiteral(tensor.name) << '\n';
  os << "#define " << stem << "_RANK " << tensor.spec.rank() << '\n';
  for (auto [axis, size] : enumerate(tensor.spec.shape))
    writeSizeMacro(stem + "_SIZE_" + Twine(axis), size);
  writeSizeMacro(stem + "_COUNT", product(tensor.spec.shape));
}

Parameter Writer::describe(bool isResult, StringRef name, mlir::Type type) {
  Parameter tensor{isResult, name.str(), TensorSpec::of(type)};
  StringRef prefix = isResult ? "out" : "in";
  std::string &identifier = described[(prefix + stringLiteral(name) + tensor.spec.str()).str()];
  bool isNew = identifier.empty();
  if (isNew)
    identifier = identifiers.make(prefix, name);
  tensor.identifier = identifier;
  if (isNew)
    writeMacros(tensor);
  return tensor;
}

std::string Writer::declare(const Parameter &tensor) const {
  std::string type = isArray(tensor) ? typeOf(tensor.spec.element) : "doppio_tensor";
  return (tensor.isResult ? "" : "const ") + type + " *" + tensor.identifier;
}

void Writer::writeBody(const Manifest::Entry &entry, ArrayRef<Parameter> tensors) {
  auto symbol = [&](StringRef name) { return symbolIdentifiers.at(name); };
  auto spell = [&](const Size &size) { return sizeExpression(withoutTwins(size), symbol); };
  SmallVector<std::string> descriptions;
  for (auto [number, tensor] : enumerate(tensors)) {
    const auto &[element, shape] = tensor.spec;
    bool hasSizes = isArray(tensor) && !shape.empty();
    std::string sizes = hasSizes ? "sizes_" + std::to_string(number) : "NULL";
    if (hasSizes)
      os << "  int64_t " << sizes << "[] = {" << join(map_range(shape, spell), ", ") << "};\n";
    std::string data = !isArray(tensor)  ? "NULL"
                       : tensor.isResult ? tensor.identifier
                                         : "(void *)(uintptr_t)" + tensor.identifier;
    descriptions.push_back(formatv("doppio_dense_tensor({0}, {1}, {2}, {3}, {4})", data,
                                   codeOf(element), 8 * bytesOf(element),
                                   hasSizes ? shape.size() : 0, sizes));
  }
  size_t inputs = entry.inputs.size();
  if (!tensors.empty())
    os << "  doppio_tensor tensors[] = {\n      " << join(descriptions, ",\n      ") << "};\n";
  os << formatv(
      "  doppio_status status = doppio_run(instance, {0}, {1}, {2}, {3}, {4}, out_error);\n",
      stringLiteral(entry.name), inputs ? "tensors" : "NULL", inputs,
      entry.results.empty() ? "NULL" : "tensors + " + std::to_string(inputs), entry.results.size());
  for (auto [number, result] : enumerate(tensors.drop_front(inputs)))
    if (!isArray(result))
      os << formatv("  if (status == DOPPIO_OK && {0})\n"
                    "    status = doppio_get_result(instance, {1}, {0}, out_error);\n",
                    result.identifier, number);
  os << "  return status;\n";
}

void Writer::writeEntry(const Manifest::Entry &entry) {
  ArrayRef<mlir::Type> inputs = entry.type.getInputs().take_front(entry.inputs.size());
  symbols = codegen::symbolsOf(mlir::FunctionType::get(entry.type.getContext(), inputs, {}));
  SmallVector<std::string> parameters{"doppio_instance *instance"};
  sizeNames.clear();
  for (const std::string &symbol : symbols) {
    std::string name = codegen::shownName(Size::symbol(symbol));
    if (is_contained(sizeNames, name))
      continue;
    sizeNames.push_back(name);
    std::string &identifier = symbolIdentifiers[name];
    if (identifier.empty())
      identifier = identifiers.make("n", name);
    parameters.push_back("int64_t " + identifier);
  }
  SmallVector<Parameter> tensors;
  for (auto [name, type] : zip(entry.inputs, inputs))
    tensors.push_back(describe(/*isResult=*/false, name, type));
  for (auto [name, type] : zip(entry.results, entry.type.getResults()))
    tensors.push_back(describe(/*isResult=*/true, name, type));
  for (const Parameter &tensor : tensors)
    parameters.push_back(declare(tensor));
  parameters.emplace_back("doppio_error *out_error");

  os << "\n/* Calls the entry on dense arrays. A result that is null stays in the instance.";
  if (!all_of(tensors, [&](const Parameter &tensor) { return isArray(tensor); }))
    os << "\n * A result whose sizes only the call can tell is described as by doppio_get_result.";
  os << " */\nstatic inline doppio_status " << identifiers.make(model, entry.name) << "(\n    "
     << join(parameters, ",\n    ") << ") {\n";
  writeBody(entry, tensors);
  os << "}\n";
}

std::string typedCalls(const Manifest &manifest, StringRef name) {
  Writer writer(name);
  for (const Manifest::Entry &entry : manifest.entries)
    writer.writeEntry(entry);
  return kSizeFunctions.str() + writer.text;
}

} // namespace doppio::driver
