#include "frontend/caffe2/Summarize.h"
#include "frontend/ModelFiles.h"
#include "frontend/Summary.h"
#include "frontend/onnx/Summarize.h"
#include "ir/Error.h"

namespace doppio::frontend {

Summary summarizeModel(const ImportOptions &options) {
  ModelFiles files(options);
  if (files.format == Format::Mlir)
    fail("this is IR, which describes itself; name the model that it came from, or the library "
         "that it compiles to");
  return files.format == Format::Onnx ? onnx::summarize(std::move(files.model), options)
                                      : caffe2::summarize(files, options);
}

} // namespace doppio::frontend
