#include "frontend/Messages.h"

#include "ir/Error.h"
#include "llvm/Support/Format.h"

namespace doppio::frontend {

std::string describeInputs(llvm::ArrayRef<InputLine> inputs) {
  size_t roleWidth = 0, nameWidth = 0;
  for (const InputLine &input : inputs) {
    roleWidth = std::max(roleWidth, input.role.size());
    nameWidth = std::max(nameWidth, input.name.size());
  }
  std::string text;
  llvm::raw_string_ostream os(text);
  for (const auto &[role, name, type] : inputs) {
    os << "\n  " << llvm::left_justify(role, roleWidth) << " '" << name << "'";
    os.indent(nameWidth - name.size() + 2) << type;
  }
  return text;
}

void failUnsupported(llvm::ArrayRef<Unsupported> operators, llvm::StringRef advice) {
  std::string names, places;
  for (const auto &[name, firstNode, nodes] : operators) {
    names += (places.empty() ? "" : ", ") + name.str();
    places += llvm::formatv("\n  {0}: node '{1}'", name, firstNode);
    if (nodes > 1)
      places += llvm::formatv(" and {0} more", nodes - 1);
  }
  fail("unsupported operator{0}: {1}{2}{3}", operators.size() > 1 ? "s" : "", names, places,
       advice);
}

} // namespace doppio::frontend
