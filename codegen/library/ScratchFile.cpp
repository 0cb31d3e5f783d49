#include "codegen/library/ScratchFile.h"

#include "ir/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

using namespace llvm;

namespace doppio::codegen {

static void writeWith(sys::fs::OpenFlags flags, StringRef path, FileWriter write) {
  std::error_code error;
  raw_fd_ostream os(path, error, flags);
  if (!error) {
    write(os);
    os.close();
    error = os.error();
    os.clear_error();
  }
  if (error)
    fail("cannot write '{0}': {1}", path, error.message());
}

void writeFile(StringRef path, FileWriter write) { writeWith(sys::fs::OF_None, path, write); }

// LLVM's createUniqueFile would also replace each '%' of `path`.
ErrorOr<std::string> createFileBeside(StringRef path) {
  std::error_code error;
  do {
    SmallString<16> ending;
    sys::fs::createUniquePath(".%%%%%%.tmp", ending, /*MakeAbsolute=*/false);
    std::string name = (path + ending).str();
    raw_fd_ostream file(name, error, sys::fs::CD_CreateNew);
    if (!error)
      return name;
  } while (error == std::errc::file_exists);
  return error;
}

ScratchFile::ScratchFile(StringRef neighbour) {
  SmallString<128> absolute(neighbour);
  std::error_code error = sys::fs::make_absolute(absolute);
  ErrorOr<std::string> made = error ? error : createFileBeside(absolute);
  if (!made)
    fail("cannot make a file beside '{0}': {1}", neighbour, made.getError().message());
  name = *made;
  sys::RemoveFileOnSignal(name);
}

ScratchFile::~ScratchFile() {
  std::ignore = sys::fs::remove(name);
  sys::DontRemoveFileOnSignal(name);
}

static std::unique_ptr<MemoryBuffer> require(ErrorOr<std::unique_ptr<MemoryBuffer>> content,
                                             StringRef path) {
  if (!content)
    fail("cannot read '{0}': {1}", path, content.getError().message());
  return std::move(*content);
}

std::unique_ptr<MemoryBuffer> ScratchFile::read() const {
  return require(MemoryBuffer::getFile(name, /*IsText=*/false, /*RequiresNullTerminator=*/false),
                 name);
}

std::unique_ptr<MemoryBuffer> ScratchFile::read(int64_t offset, int64_t bytes) const {
  return require(MemoryBuffer::getFileSlice(name, bytes, offset), name);
}

void ScratchFile::append(function_ref<void(raw_ostream &)> write) const {
  writeWith(sys::fs::OF_Append, name, write);
}

} // namespace doppio::codegen
