#include "frontend/InputTypes.h"

#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace doppio::frontend {

[[noreturn]] static void failDeclaration(StringRef declaration, const Twine &cause) {
  fail("--input '{0}': {1}; write it as in 'data:f32[batch,3,224,224]'", declaration, cause.str());
}

static Size parseSize(StringRef text, StringRef declaration) {
  if (!text.empty() && all_of(text, isDigit)) {
    int64_t value = 0;
    if (text.getAsInteger(10, value))
      failDeclaration(declaration, "the size " + text + " is too large");
    return value;
  }
  if (text.empty() || isDigit(text.front()) ||
      !all_of(text, [](char c) { return isAlnum(c) || c == '_'; }))
    failDeclaration(declaration, "the size '" + text + "' is neither a whole number nor a word");
  return Size::symbol(text);
}

/// As "1, 3, n", or with numbers alone as "1x3x224".
static Shape parseSizes(StringRef text, StringRef declaration) {
  Shape shape;
  if (text.empty())
    return shape;
  bool hasCrosses = isDigit(text.front()) && !text.contains(',');
  for (StringRef size : split(text, hasCrosses ? 'x' : ','))
    shape.push_back(parseSize(size.trim(), declaration));
  // A word can hold an 'x' of its own.
  auto [first, last] = text.rsplit('x');
  bool endsInCross = shape.size() == 1 && !first.empty() && !last.empty() && all_of(last, isDigit);
  if (endsInCross || (hasCrosses && !isStatic(shape)))
    failDeclaration(declaration, "beside a word, sizes need commas between them");
  return shape;
}

static std::vector<StringRef> elementNames() {
  std::vector<StringRef> names;
  for (auto element :
       enum_seq_inclusive(Element::Bool, Element::F64, force_iteration_on_noniterable_enum))
    names.push_back(nameOf(element));
  return names;
}

/// A type holds no colon, so the last one ends the name, whatever that holds.
static std::pair<StringRef, TensorSpec> parseDeclaration(StringRef declaration) {
  auto [name, type] = declaration.rsplit(':');
  // A name may end in a space, but not in 'x : f32[2]'.
  if (type.starts_with(" "))
    name = name.rtrim(' ');
  auto [elementName, sizes] = type.trim().split('[');
  if (name.empty() || !sizes.consume_back("]"))
    failDeclaration(declaration, "this is not a name, a colon and a type with its sizes");
  std::optional<Element> element = parseElement(elementName.trim().lower());
  if (!element)
    failDeclaration(declaration, "'" + elementName.trim() + "' is not an element type (" +
                                     join(elementNames(), ", ") + ")");
  return {name, {*element, parseSizes(sizes.trim(), declaration)}};
}

InputTypes::InputTypes(const ImportOptions &options) : typeOfExample(options.typeOfExample) {
  for (StringRef declaration : options.inputs) {
    auto [name, spec] = parseDeclaration(declaration);
    if (const TensorSpec &kept = declared.emplace(name, spec).first->second; kept != spec)
      fail("--input gives '{0}' two types, {1} and {2}", name, kept, spec);
  }
}

std::optional<TensorSpec> InputTypes::find(StringRef name) const {
  if (auto found = declared.find(name); found != declared.end())
    return found->second;
  return typeOfExample ? typeOfExample(name) : std::nullopt;
}

bool InputTypes::isDeclared(StringRef name) const { return declared.contains(name); }

void InputTypes::requireKnown(ArrayRef<std::string> inputs) const {
  constexpr size_t kMostListed = 8;
  for (const auto &[name, spec] : declared) {
    if (is_contained(inputs, name))
      continue;
    if (inputs.empty())
      fail("--input names '{0}', but the model has no inputs", name);
    fail("--input names '{0}', which is not an input of the model; its inputs are '{1}'{2}{3}",
         name, join(inputs.take_front(kMostListed), "', '"),
         inputs.size() > kMostListed ? ", ..." : "", didYouMean(name, inputs));
  }
}

void InputTypes::failUnknown(StringRef name) {
  fail("the type of input '{0}' is unknown; give it, as in --input '{0}:f32[1,3,224,224]'", name);
}

} // namespace doppio::frontend
