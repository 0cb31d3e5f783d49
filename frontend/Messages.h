// Messages that both importers give.

#ifndef DOPPIO_FRONTEND_MESSAGES_H
#define DOPPIO_FRONTEND_MESSAGES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace doppio::frontend {

struct InputLine {
  llvm::StringRef role, name;
  std::string type;
};

/// The end of a node's error: a line for each input, in columns. Each starts with a line break.
/// The Python package reads the types of a custom operator's inputs from it.
std::string describeInputs(llvm::ArrayRef<InputLine> inputs);

struct Unsupported {
  llvm::StringRef operatorName, firstNode;
  size_t nodes;
};

/// `advice` ends the message.
[[noreturn]] void failUnsupported(llvm::ArrayRef<Unsupported> operators,
                                  llvm::StringRef advice = "");

} // namespace doppio::frontend

#endif
