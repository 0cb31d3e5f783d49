#include "codegen/library/ScratchFile.h"

#include "ir/Error.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

using namespace llvm;

namespace doppio::codegen {

/// The file's own name would mean nothing to the user.
static void requireSuccess(std::error_code error, StringRef action, StringRef path) {
  StringRef folder = sys::path::parent_path(path);
  if (error)
    fail("cannot {0} a temporary file in '{1}': {2}", action, folder.empty() ? "." : folder,
         error.message());
}

static void writeTo(raw_fd_ostream &os, StringRef path, FileWriter write) {
  // A stream that dies with an error ends the process.
  scope_exit forget([&] {
    os.flush();
    os.clear_error();
  });
  write(os);
  os.flush();
  requireSuccess(os.error(), "write", path);
}

void writeFile(StringRef path, FileWriter write) {
  std::error_code error;
  raw_fd_ostream os(path, error);
  requireSuccess(error, "write", path);
  writeTo(os, path, write);
  // A network's file system may tell only now.
  os.close();
  error = os.error();
  os.clear_error();
  requireSuccess(error, "write", path);
}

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

ScratchPath::ScratchPath(StringRef neighbour) {
  SmallString<128> absolute(neighbour);
  requireSuccess(sys::fs::make_absolute(absolute), "make", neighbour);
  ErrorOr<std::string> made = createFileBeside(absolute);
  requireSuccess(made.getError(), "make", absolute);
  name = *made;
  sys::RemoveFileOnSignal(name);
}

ScratchPath::~ScratchPath() {
  std::ignore = sys::fs::remove(name);
  sys::DontRemoveFileOnSignal(name);
}

std::unique_ptr<MemoryBuffer> ScratchPath::read() const {
  auto content = MemoryBuffer::getFile(name, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  requireSuccess(content.getError(), "read", name);
  return std::move(*content);
}

ScratchFile::ScratchFile(StringRef neighbour) : neighbour(neighbour) {
  ScratchPath named(neighbour);
  requireSuccess(sys::fs::openFileForReadWrite(named.path(), descriptor, sys::fs::CD_OpenAlways,
                                               sys::fs::OF_None),
                 "make", neighbour);
}

ScratchFile::~ScratchFile() { std::ignore = sys::fs::closeFile(descriptor); }

void ScratchFile::append(FileWriter write) {
  raw_fd_ostream os(descriptor, /*shouldClose=*/false);
  writeTo(os, neighbour, write);
  size = static_cast<int64_t>(os.tell());
}

std::unique_ptr<MemoryBuffer> ScratchFile::read(int64_t offset, int64_t bytes) const {
  auto content = MemoryBuffer::getOpenFileSlice(descriptor, neighbour, bytes, offset);
  requireSuccess(content.getError(), "read", neighbour);
  return std::move(*content);
}

} // namespace doppio::codegen
