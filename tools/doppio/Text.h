#ifndef DOPPIO_TOOLS_DOPPIO_TEXT_H
#define DOPPIO_TOOLS_DOPPIO_TEXT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace doppio {

using TableRow = std::vector<std::string>;
/// Prints the cells, made printable, in columns. The last cell of a row takes no part in their
/// widths.
void printTable(llvm::raw_ostream &os, llvm::ArrayRef<TableRow> rows, unsigned indent = 0);

} // namespace doppio

#endif
