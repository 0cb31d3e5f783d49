// Sizes as text, in Python's notation: `4*batch*((h + 1)//2)`, `min(n, 8)`, `'batch size'`.

#include "ir/Error.h"
#include "ir/Size.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace doppio {

static bool isWordCharacter(char c) { return isAlnum(c) || c == '_'; }

static void printSymbol(raw_ostream &os, StringRef name) {
  if (!name.empty() && !isDigit(name.front()) && all_of(name, isWordCharacter)) {
    os << name;
    return;
  }
  os << '\'';
  for (char c : name)
    os << (c == '\'' ? "'" : "") << c;
  os << '\'';
}

static void printGrouped(raw_ostream &os, const Size &size) {
  bool simple = size.isStatic() || (size.asAtom() && size.asAtom()->kind != Atom::FloorDiv);
  os << (simple ? "" : "(") << size << (simple ? "" : ")");
}

static void printAtom(raw_ostream &os, const Atom &atom, bool alone) {
  switch (atom.kind) {
  case Atom::Symbol:
    return printSymbol(os, atom.name);
  case Atom::Index:
    os << '$' << atom.id;
    return;
  case Atom::FloorDiv:
    os << (alone ? "" : "(");
    printGrouped(os, atom.operands[0]);
    os << "//";
    printGrouped(os, atom.operands[1]);
    os << (alone ? "" : ")");
    return;
  case Atom::Min:
    os << "min";
    break;
  case Atom::Max:
    os << "max";
    break;
  case Atom::Broadcast:
    os << "broadcast";
    break;
  }
  os << '(' << atom.operands[0] << ", " << atom.operands[1] << ')';
}

raw_ostream &operator<<(raw_ostream &os, const Size &size) {
  if (size.isStatic())
    return os << size.constantTerm();
  auto magnitude = [](int64_t value) {
    return value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
  };
  for (auto [position, term] : enumerate(size.terms())) {
    if (position)
      os << (term.coefficient < 0 ? " - " : " + ");
    else if (term.coefficient < 0)
      os << '-';
    if (magnitude(term.coefficient) != 1)
      os << magnitude(term.coefficient) << '*';
    bool alone = term.coefficient == 1 && term.factors.size() == 1;
    interleave(term.factors, os, [&](const AtomRef &atom) { printAtom(os, *atom, alone); }, "*");
  }
  if (int64_t constant = size.constantTerm())
    os << (constant < 0 ? " - " : " + ") << magnitude(constant);
  return os;
}

std::string Size::str() const { return formatv("{0}", *this); }

std::string toString(ArrayRef<Size> sizes) {
  return formatv("[{0:$[,]}]", make_range(sizes.begin(), sizes.end()));
}

namespace {

class SizeParser {
public:
  explicit SizeParser(StringRef text) : text(text), rest(text) {}

  Size parseAll() {
    Size size = parseSum();
    if (!rest.ltrim().empty())
      reject();
    return size;
  }

private:
  [[noreturn]] void reject() const { fail("'{0}' is not a size expression", text); }

  bool accept(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  void expect(StringRef token) {
    if (!accept(token))
      reject();
  }

  Size parseSum() {
    Size size = parseProduct();
    while (true) {
      if (accept("+"))
        size += parseProduct();
      else if (accept("-"))
        size = size - parseProduct();
      else
        return size;
    }
  }

  Size parseProduct() {
    Size size = parseFactor();
    while (true) {
      if (accept("*"))
        size *= parseFactor();
      else if (accept("//"))
        size = floorDiv(size, parseFactor());
      else
        return size;
    }
  }

  Size parseFactor() {
    if (++depth > kMaxDepth)
      reject();
    Size size = accept("-") ? -parseFactor() : parsePrimary();
    --depth;
    return size;
  }

  Size parsePrimary() {
    if (accept("(")) {
      Size size = parseSum();
      expect(")");
      return size;
    }
    if (accept("'"))
      return parseQuotedSymbol();
    StringRef word = rest.take_while(isWordCharacter);
    rest = rest.drop_front(word.size());
    int64_t value = 0;
    if (!word.getAsInteger(10, value))
      return value;
    if (word.empty() || isDigit(word.front()))
      reject();
    return accept("(") ? parseCall(word) : Size::symbol(word);
  }

  Size parseQuotedSymbol() {
    std::string name;
    while (true) {
      size_t end = rest.find('\'');
      if (end == StringRef::npos)
        reject();
      name += rest.take_front(end);
      rest = rest.drop_front(end + 1);
      if (!rest.consume_front("'"))
        return Size::symbol(name);
      name += '\'';
    }
  }

  Size parseCall(StringRef function) {
    Size a = parseSum();
    expect(",");
    Size b = parseSum();
    expect(")");
    if (function == "min")
      return min(a, b);
    if (function == "max")
      return max(a, b);
    if (function == "broadcast")
      return broadcastSize(a, b);
    reject();
  }

  static constexpr int kMaxDepth = 200;
  StringRef text, rest;
  int depth = 0;
};

} // namespace

Size Size::parse(StringRef text) { return SizeParser(text).parseAll(); }

} // namespace doppio
