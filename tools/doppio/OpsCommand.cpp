#include "frontend/Import.h"
#include "frontend/Support.h"
#include "tools/doppio/Commands.h"
#include "tools/doppio/Text.h"

using namespace llvm;
using doppio::frontend::Format;
using doppio::frontend::Gradient;
using doppio::frontend::Support;

namespace doppio {
namespace {

FlagOf<cl::opt<Format>, opsCommand> onlyFormat(
    "format", cl::desc("Only the operators of this format"),
    cl::values(clEnumValN(Format::Onnx, "onnx", ""), clEnumValN(Format::Caffe2, "caffe2", "")));
FlagOf<cl::opt<bool>, opsCommand> markdown("markdown",
                                           cl::desc("The tables in Markdown, as in the manual"));

} // namespace

static constexpr const char *kIntroduction = R"(# Operators

`doppio ops --markdown > docs/operators.md` writes this page from the operators' definitions. An operator
that is not here is refused by name. [onnx.md](onnx.md) and [caffe2.md](caffe2.md) have the limits that
apply to whole models.

| column | value | meaning |
|---|---|---|
| forward | yes | The operator is compiled. |
| | limited | It is compiled within the limits given. |
| gradient | yes | The gradient reaches its float inputs. |
| | zero | Its results are integers, bools or constants, or are piecewise constant. |
| | refused | A gradient that would flow through it is an error. |
)";

static TableRow rowOf(const Support &op) {
  const char *gradient = op.gradient == Gradient::Flows  ? "yes"
                         : op.gradient == Gradient::None ? "zero"
                                                         : "refused";
  return {op.name, op.limitations.empty() ? "yes" : "limited", gradient, op.limitations};
}

static void printMarkdown(StringRef title, ArrayRef<TableRow> rows) {
  outs() << "\n## " << title << "\n\n";
  for (const TableRow &row : rows) {
    for (const std::string &cell : row)
      outs() << "| " << cell << (cell.empty() ? "" : " ");
    outs() << (&row == rows.begin() ? "|\n|---|---|---|---|\n" : "|\n");
  }
}

static void printColumns(StringRef title, ArrayRef<TableRow> rows) {
  outs() << title << ": " << rows.size() - 1 << " operators\n\n";
  printTable(outs(), rows);
  outs() << '\n';
}

static void printFormat(StringRef title, std::vector<Support> table) {
  // Operators of the default domain come first.
  auto key = [](const Support &op) {
    return std::pair(StringRef(op.name).contains('.'), StringRef(op.name));
  };
  sort(table, [&](const Support &a, const Support &b) { return key(a) < key(b); });
  std::vector<TableRow> rows = {{"operator", "forward", "gradient", "limits"}};
  append_range(rows, map_range(table, rowOf));
  (markdown ? printMarkdown : printColumns)(title, rows);
}

ExitStatus runOpsCommand() {
  auto isWanted = [](Format format) {
    return onlyFormat.getNumOccurrences() == 0 || onlyFormat == format;
  };
  if (markdown)
    outs() << kIntroduction;
  if (isWanted(Format::Onnx))
    printFormat("ONNX", frontend::onnx::supportTable());
  if (isWanted(Format::Caffe2))
    printFormat("Caffe2", frontend::caffe2::supportTable());
  return kSuccess;
}

} // namespace doppio
