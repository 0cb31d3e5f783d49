#include "tools/driver/Library.h"

#include "codegen/library/Link.h"
#include "ir/Error.h"
#include "tools/driver/Header.h"
#include "tools/driver/OutputFile.h"
#include "tools/driver/Pipeline.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace doppio::driver {

std::string headerPathOf(StringRef library) {
  SmallString<128> path(library);
  llvm::sys::path::replace_extension(path, "h");
  return path.str().str();
}

void writeLibrary(const PipelineOptions &options, Linkage linkage, StringRef name, StringRef path) {
  Pipeline pipeline(options);
  pipeline.runThrough(stages().back().name);
  ModuleOp module = pipeline.module();
  std::string headerPath = headerPathOf(path);
  if (headerPath == path)
    fail("the library cannot be named '{0}', since its header is", path);
  OutputFile library(path), header(headerPath);
  header.write(headerText(codegen::Manifest::of(module), name));
  library.produce([&](StringRef file) { codegen::writeSharedLibrary(module, name, file); });
  library.commit();
  header.commit();
}

} // namespace doppio::driver
