#include "codegen/library/ScratchFile.h"

#include "ir/Error.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Error.h"

#include <fcntl.h>
#include <unistd.h>

using namespace llvm;

namespace doppio::codegen {

std::error_code writeTo(int descriptor, FileWriter write) {
  raw_fd_ostream os(descriptor, /*shouldClose=*/false);
  // A stream that dies with an error ends the process.
  scope_exit forget([&] {
    os.flush();
    os.clear_error();
  });
  write(os);
  os.flush();
  return os.error();
}

void ScratchFile::requireSuccess(std::error_code error, StringRef action) const {
  if (error)
    fail("cannot {0} a temporary file in '{1}': {2}", action, folder, error.message());
}

ScratchFile::ScratchFile(StringRef folder)
    : folder(folder),
      descriptor(open(this->folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (descriptor >= 0)
    return;
  // Some file systems give every new file a name.
  std::string name = this->folder + "/.doppio-XXXXXX";
  descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0)
    requireSuccess(errnoAsErrorCode(), "make");
  unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor); }

void ScratchFile::append(FileWriter write) {
  requireSuccess(writeTo(descriptor, write), "write");
  size = lseek(descriptor, 0, SEEK_CUR);
  // A network's file system tells of a full disk no sooner than at a close.
  if (close(dup(descriptor)) != 0)
    requireSuccess(errnoAsErrorCode(), "write");
}

void ScratchFile::capture(function_ref<void()> print) {
  outs().flush();
  int original = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (original < 0)
    requireSuccess(errnoAsErrorCode(), "write");
  scope_exit restore([&] {
    outs().clear_error();
    dup2(original, STDOUT_FILENO);
    close(original);
  });
  append([&](raw_ostream &) {
    dup2(descriptor, STDOUT_FILENO);
    print();
    outs().flush();
    requireSuccess(outs().error(), "write");
  });
}

std::unique_ptr<MemoryBuffer> ScratchFile::read(int64_t offset, int64_t bytes) const {
  auto content = MemoryBuffer::getOpenFileSlice(descriptor, folder, bytes, offset);
  requireSuccess(content.getError(), "read");
  return std::move(*content);
}

} // namespace doppio::codegen
