#include "tools/driver/OutputFile.h"

#include "ir/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"

#include <unistd.h>

using namespace llvm;

namespace doppio::driver {

static void requireSuccess(std::error_code error, StringRef path) {
  if (error)
    fail("cannot write '{0}': {1}", path, error.message());
}

static void reportingErrors(function_ref<void()> action) {
  try {
    action();
  } catch (const io::WriteError &error) {
    requireSuccess({error.cause, std::generic_category()}, error.file);
  }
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

OutputFile::OutputFile(StringRef path, bool isExecutable) : path(path) {
  if (path == "-")
    return;
  if (sys::fs::is_directory(path))
    fail("cannot write '{0}': it is a folder", path);
  reportingErrors([&] {
    const std::string &temporary = file.emplace(this->path, isExecutable).temporaryPath().native();
    if (!temporary.empty())
      sys::RemoveFileOnSignal(temporary);
  });
}

void OutputFile::write(codegen::FileWriter writer) {
  requireSuccess(codegen::writeTo(file ? file->descriptor() : STDOUT_FILENO, writer), path);
}

void OutputFile::write(StringRef content) {
  write([&](raw_ostream &os) { os << content; });
}

void OutputFile::commit(ArrayRef<OutputFile *> companions) {
  std::vector<io::AtomicFile *> others;
  for (OutputFile *companion : companions)
    if (companion && companion->file)
      others.push_back(&*companion->file);
  if (file)
    reportingErrors([&] { file->commit(others); });
}

} // namespace doppio::driver
