#include "tools/driver/CSyntax.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace doppio::driver {

std::string commentSafe(StringRef text) {
  std::string safe;
  for (char c : text) {
    char last = safe.empty() ? ' ' : safe.back();
    bool joins =
        (last == '*' && c == '/') || (last == '/' && c == '*') || (last == '?' && c == '?');
    if (!isPrint(c) || c == '\\' || joins)
      safe += "\\x" + utohexstr(static_cast<unsigned char>(c), /*LowerCase=*/true, 2);
    else
      safe += c;
  }
  return safe;
}

std::string stringLiteral(StringRef text) {
  std::string literal = "\"";
  for (unsigned char c : text.bytes()) {
    if (isPrint(static_cast<char>(c)) && c != '"' && c != '\\' && c != '?')
      literal += static_cast<char>(c);
    else
      literal += formatv("\\{0}{1}{2}", c / 64, c / 8 % 8, c % 8);
  }
  return literal + '"';
}

std::string Identifiers::make(StringRef prefix, StringRef text) {
  // The end of a path of modules says the most. C++ reserves names with two underscores in a row.
  constexpr size_t kLongest = 48;
  std::string stem = prefix.str();
  bool startsWord = true;
  for (char c : text.take_back(kLongest)) {
    if (isAlnum(c))
      stem += (startsWord ? "_" : "") + std::string(1, c);
    startsWord = !isAlnum(c);
  }
  if (stem == prefix)
    stem += "_unnamed";
  std::string identifier = stem;
  for (int number = 2; !taken.insert(StringRef(identifier).upper()).second; ++number)
    identifier = stem + "_" + std::to_string(number);
  return identifier;
}

static std::string atomExpression(const Atom &atom, function_ref<std::string(StringRef)> symbol) {
  if (atom.isVariable())
    return symbol(atom.name);
  StringRef function = atom.kind == Atom::FloorDiv ? "floor"
                       : atom.kind == Atom::Min    ? "min"
                       : atom.kind == Atom::Max    ? "max"
                                                   : "broadcast";
  return formatv("doppio_private_{0}({1}, {2})", function, sizeExpression(atom.operands[0], symbol),
                 sizeExpression(atom.operands[1], symbol));
}

std::string sizeExpression(const Size &size, function_ref<std::string(StringRef)> symbol) {
  SmallVector<std::string> terms;
  for (const Term &term : size.terms()) {
    SmallVector<std::string> factors;
    if (term.coefficient != 1)
      factors.push_back(std::to_string(term.coefficient));
    for (const AtomRef &atom : term.factors)
      factors.push_back(atomExpression(*atom, symbol));
    terms.push_back(join(factors, " * "));
  }
  if (size.constantTerm() != 0 || terms.empty())
    terms.push_back(std::to_string(size.constantTerm()));
  return join(terms, " + ");
}

} // namespace doppio::driver
