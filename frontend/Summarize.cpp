#include "frontend/caffe2/Summarize.h"
#include "frontend/ModelFiles.h"
#include "frontend/Summary.h"
#include "frontend/caffe2/FindRefusals.h"
#include "frontend/onnx/FindRefusals.h"
#include "frontend/onnx/Summarize.h"
#include "ir/Error.h"

namespace doppio::frontend {

/// The import itself gives the warnings.
static ImportOptions quiet(ImportOptions options) {
  options.warn = [](llvm::StringRef) {};
  return options;
}

Summary summarizeModel(const ImportOptions &options) {
  ModelFiles files(options);
  if (files.format == Format::Mlir)
    fail("this is IR, which describes itself; name the model that it came from, or the library "
         "that it compiles to");
  return files.format == Format::Onnx ? onnx::summarize(std::move(files.model), options)
                                      : caffe2::summarize(std::move(files), quiet(options));
}

Refusals findRefusals(const ImportOptions &options) {
  ModelFiles files(options);
  return files.format == Format::Onnx ? onnx::findRefusals(std::move(files.model), options)
                                      : caffe2::findRefusals(std::move(files), quiet(options));
}

} // namespace doppio::frontend
