#include "tools/driver/OutputFile.h"

#include "codegen/library/ScratchFile.h"
#include "ir/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

using namespace llvm;

namespace doppio::driver {

static void requireSuccess(std::error_code error, StringRef path) {
  if (error)
    fail("cannot write '{0}': {1}", path, error.message());
}

bool OutputFile::areSame(StringRef first, StringRef second) {
  auto folderOf = [](StringRef path) {
    return sys::path::has_parent_path(path) ? sys::path::parent_path(path) : ".";
  };
  return sys::fs::equivalent(first, second) ||
         (sys::path::filename(first) == sys::path::filename(second) &&
          sys::fs::equivalent(folderOf(first), folderOf(second)));
}

void OutputFile::requireDifferent(StringRef output, StringRef input) {
  if (!input.empty() && sys::fs::equivalent(output, input))
    fail("the output '{0}' would overwrite an input", output);
}

OutputFile::OutputFile(StringRef path) : path(path) {
  if (sys::fs::is_directory(path))
    fail("cannot write '{0}': it is a folder", path);
  if (path == "-" || (sys::fs::exists(path) && !sys::fs::is_regular_file(path)))
    return;
  SmallString<128> target;
  if (sys::fs::is_symlink_file(path) && !sys::fs::real_path(path, target))
    this->path = target.str();
  ErrorOr<std::string> unique = codegen::createFileBeside(this->path);
  requireSuccess(unique.getError(), path);
  temporary = *unique;
  sys::RemoveFileOnSignal(temporary);
}

OutputFile::~OutputFile() {
  if (!temporary.empty())
    std::ignore = sys::fs::remove(temporary);
}

void OutputFile::write(StringRef content) {
  std::error_code error;
  raw_fd_ostream os(temporary.empty() ? path : temporary, error);
  requireSuccess(error, path);
  os << content;
  os.flush();
  error = os.error();
  os.clear_error();
  requireSuccess(error, path);
}

void OutputFile::produce(function_ref<void(StringRef)> writer) {
  if (temporary.empty())
    fail("a library must be written to a regular file, which '{0}' is not", path);
  writer(temporary);
}

void OutputFile::commit() {
  if (temporary.empty())
    return;
  requireSuccess(sys::fs::rename(temporary, path), path);
  sys::DontRemoveFileOnSignal(temporary);
  temporary.clear();
}

} // namespace doppio::driver
