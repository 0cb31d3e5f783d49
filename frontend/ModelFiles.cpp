#include "frontend/ModelFiles.h"

#include "frontend/FileKind.h"
#include "frontend/Files.h"
#include "ir/Error.h"

namespace doppio::frontend {

static Format chooseFormat(llvm::StringRef content, const ImportOptions &options) {
  std::optional<Format> detected = detectFormat(content);
  if (!detected && !options.format)
    fail("this is not an ONNX model, a Caffe2 net or an MLIR module, as far as its content tells; "
         "if it is one, name its format with --format");
  if (detected && options.format && detected != options.format)
    fail("--format names {0}, but this is {1}", describe(*options.format), describe(*detected));
  return options.format ? *options.format : *detected;
}

ModelFiles::ModelFiles(const ImportOptions &options)
    : model(readFile(options.model)), format(chooseFormat(model->getBuffer(), options)) {
  if (options.init.empty())
    return;
  if (format == Format::Onnx || format == Format::Mlir)
    fail("--init is for Caffe2 nets, but this is {0}, which holds its own weights",
         describe(format));
  about("--init " + options.init, [&] {
    init = readFile(options.init);
    if (detectFormat(init->getBuffer()).value_or(Format::Caffe2) != Format::Caffe2)
      fail("this is not a Caffe2 net");
  });
}

} // namespace doppio::frontend
