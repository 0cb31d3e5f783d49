#include "tools/doppio/Text.h"

#include "tools/io/Utf8.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Unicode.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace doppio {

static size_t widthOf(StringRef cell) {
  std::string shown = io::printable(cell);
  int width = sys::unicode::columnWidthUTF8(shown);
  return width < 0 ? shown.size() : width;
}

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
      line += io::printable(cell) + std::string(width - std::min(width, widthOf(cell)) + 2, ' ');
    os << StringRef(line).rtrim(' ') << '\n';
  }
}

} // namespace doppio
