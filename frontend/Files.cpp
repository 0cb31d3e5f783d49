#include "frontend/Files.h"

#include "ir/Error.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace doppio::frontend {

std::unique_ptr<MemoryBuffer> readFile(StringRef path) {
  if (sys::fs::is_directory(path))
    fail("this is a folder, not a file");
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (file.getError() == std::errc::no_such_file_or_directory)
    fail("the file does not exist{0}",
         path.starts_with("~") ? "; the shell has not expanded '~', so write $HOME" : "");
  if (!file)
    fail("the file cannot be read: {0}", file.getError().message());
  if ((*file)->getBufferSize() == 0)
    fail("the file is empty");
  rejectLfsPointer((*file)->getBuffer());
  return std::move(*file);
}

void rejectLfsPointer(StringRef content) {
  if (content.starts_with("version https://git-lfs"))
    fail("this is a Git LFS pointer, not the file that it stands for; fetch that with "
         "'git lfs pull'");
}

std::optional<StringRef> asText(StringRef content) {
  // The binary formats have a control character in the tag of their first few fields.
  constexpr size_t kSample = 4096;
  auto isControl = [](char c) { return static_cast<unsigned char>(c) < ' ' && !isSpace(c); };
  if (any_of(content.take_front(kSample), isControl))
    return std::nullopt;
  content.consume_front("\xEF\xBB\xBF");
  return content;
}

void about(const Twine &subject, function_ref<void()> action) {
  try {
    action();
  } catch (const ModelError &error) {
    fail("{0}: {1}", subject.str(), error.what());
  }
}

} // namespace doppio::frontend
