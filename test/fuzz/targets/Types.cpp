// Type declarations, as --input takes them, and the size expressions of types in IR.

#include "frontend/InputTypes.h"
#include "ir/Error.h"
#include "test/fuzz/Target.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace doppio::fuzz {

using llvm::StringRef;

static std::optional<TensorSpec> typeIn(const std::string &declaration, StringRef name) {
  return frontend::InputTypes({.inputs = {declaration}}).find(name);
}

static void readDeclaration(StringRef text) {
  std::optional<TensorSpec> spec = typeIn(text.str(), text.rsplit(':').first);
  if (!spec)
    return;
  std::string printed = "x:" + spec->str();
  try {
    expect(typeIn(printed, "x") == spec, "a type changes when it is printed and read again");
  } catch (const ModelError &error) {
    expect(false, error.what());
  }
}

/// The same for the same name in the same text.
static int64_t sampleOf(StringRef name, StringRef text) {
  static constexpr int64_t kSamples[] = {0, 1, 2, 3, 7, 64, 1000, Size::kMaxSymbol};
  return kSamples[(llvm::xxh3_64bits(text) * (llvm::xxh3_64bits(name) | 1)) >> 61];
}

/// With numbers for its symbols, the parser only does arithmetic, and none of the algebra.
static std::string withSamples(StringRef text) {
  std::string numbers;
  for (StringRef rest = text; !rest.empty();) {
    StringRef word = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    StringRef token = word.empty() ? rest.take_front() : word;
    rest = rest.drop_front(token.size());
    bool isSymbol = !word.empty() && !llvm::isDigit(word[0]) && !rest.ltrim().starts_with("(");
    numbers += isSymbol ? std::to_string(sampleOf(word, text)) : token.str();
  }
  return numbers;
}

static void expectSameValue(const Size &size, StringRef text) {
  // A broadcast has a value only where its operands fit.
  if (text.contains('\'') || text.contains("broadcast"))
    return;
  int64_t plain = 0, simplified = 0;
  try {
    plain = Size::parse(withSamples(text)).value();
    simplified = size.substitute([&](const Atom &atom) -> std::optional<Size> {
                       if (atom.isVariable())
                         return sampleOf(atom.name, text);
                       return std::nullopt;
                     })
                     .value();
  } catch (const ModelError &) {
    // These samples overflow, or divide by what is not positive.
    return;
  }
  expect(plain == simplified, "a size's canonical form has another value: " + size.str());
  Interval bounds = boundsOf(size);
  expect(bounds.low <= plain && plain <= bounds.high, "a size leaves its bounds: " + size.str());
}

static void readSize(StringRef text) {
  Size size = Size::parse(text);
  expectSameValue(size, text);
  std::string printed = size.str();
  expectSameValue(Size::parse(printed), printed);
  expect(Size::parse(printed) == size, "a size changes when it is printed and read again");
}

Refusal read(std::string_view input) {
  try {
    (StringRef(input).contains(':') ? readDeclaration : readSize)(input);
    return std::nullopt;
  } catch (const ModelError &error) {
    return refuse(error.what());
  }
}

} // namespace doppio::fuzz
