#ifndef DOPPIO_TOOLS_DRIVER_LIBRARY_H
#define DOPPIO_TOOLS_DRIVER_LIBRARY_H

#include "codegen/library/Linkage.h"
#include "tools/driver/Options.h"
#include "tools/driver/OutputFile.h"

namespace doppio::driver {

using codegen::Linkage;

std::string headerPathOf(llvm::StringRef library);

/// A library and its header, which are in place only after `commit`. Its functions throw
/// ModelError, and then have changed no file.
class LibraryFiles {
public:
  /// Compiles the model into the library `path`. `name` is that of `modelName`.
  LibraryFiles(const PipelineOptions &options, Linkage linkage, llvm::StringRef name,
               llvm::StringRef path);

  /// `companion`, if any, describes the library too.
  void commit(OutputFile *companion = nullptr) { library.commit({&header, companion}); }

private:
  OutputFile library, header;
};

} // namespace doppio::driver

#endif
