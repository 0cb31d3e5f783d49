#include "tools/doppio/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace doppio {

std::string printable(StringRef text) {
  std::string shown;
  while (!text.empty()) {
    StringRef character = text.take_front(getNumBytesForUTF8(text.front()));
    if (isPrint(text.front()) || sys::unicode::columnWidthUTF8(character) >= 0) {
      shown += character;
    } else {
      character = text.take_front();
      shown += "\\x" + toHex(character, /*LowerCase=*/true);
    }
    text = text.drop_front(character.size());
  }
  return shown;
}

static size_t widthOf(StringRef cell) { return sys::unicode::columnWidthUTF8(printable(cell)); }

void printTable(raw_ostream &os, ArrayRef<TableRow> rows, unsigned indent) {
  // One long name must not push a whole column off the screen.
  constexpr size_t kWidest = 60;
  std::vector<size_t> widths;
  for (const TableRow &row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column + 1 < row.size(); ++column)
      if (size_t width = widthOf(row[column]); width <= kWidest)
        widths[column] = std::max(widths[column], width);
  }
  for (const TableRow &row : rows) {
    std::string line(indent, ' ');
    for (auto [cell, width] : zip(row, widths))
      line += printable(cell) + std::string(width - std::min(width, widthOf(cell)) + 2, ' ');
    os << StringRef(line).rtrim(' ') << '\n';
  }
}

} // namespace doppio
