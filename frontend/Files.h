#ifndef DOPPIO_FRONTEND_FILES_H
#define DOPPIO_FRONTEND_FILES_H

#include "llvm/Support/MemoryBuffer.h"

#include <optional>

namespace doppio::frontend {

/// Maps the file where that is possible. Throws if it is missing, unreadable, empty or only a
/// pointer to Git LFS, with a message that does not repeat the path.
std::unique_ptr<llvm::MemoryBuffer> readFile(llvm::StringRef path);

/// Throws if `content` is what Git checks out in place of a large file.
void rejectLfsPointer(llvm::StringRef content);

/// `content` without a byte-order mark, if it begins like text.
std::optional<llvm::StringRef> asText(llvm::StringRef content);

/// Calls `action`, and puts `subject` before the message of a ModelError that it throws.
void about(const llvm::Twine &subject, llvm::function_ref<void()> action);

} // namespace doppio::frontend

#endif
