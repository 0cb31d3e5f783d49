#include "tools/driver/Compile.h"

#include "codegen/cuda/Ptx.h"
#include "codegen/library/MachineCode.h"
#include "tools/driver/Header.h"
#include "tools/driver/Library.h"
#include "tools/driver/Listing.h"
#include "tools/driver/MakeRule.h"
#include "tools/driver/OutputFile.h"
#include "tools/driver/Pipeline.h"
#include "tools/driver/draw/Svg.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace doppio::driver {

static std::string textOf(ModuleOp module, StringRef name, const CompileOptions &options) {
  if (options.emit == Emit::Mlir)
    return listing(module, options.keepWeights);
  if (options.emit == Emit::Svg)
    return drawSvg(module);
  if (options.emit == Emit::Ptx)
    return codegen::takePtx(module).text;
  options.progress("machine code", 0.5);
  SmallString<0> text;
  llvm::raw_svector_ostream os(text);
  codegen::writeMachineCode(module, name,
                            options.emit == Emit::LlvmIr ? codegen::CodeFormat::LlvmIr
                                                         : codegen::CodeFormat::Assembly,
                            os);
  return std::string(text);
}

/// `finishDepfile` is called once all inputs are read, and gives null if there is no such file.
static void writeOutput(const CompileOptions &options, function_ref<OutputFile *()> finishDepfile) {
  std::string name = modelName(
      !options.name.empty()
          ? StringRef(options.name)
          : llvm::sys::path::stem(options.output == "-" ? options.source.model : options.output));
  if (isLibrary(options.emit)) {
    Linkage linkage = options.emit == Emit::StaticLibrary ? Linkage::Static : Linkage::Shared;
    LibraryFiles files(options, linkage, name, options.output);
    return files.commit(finishDepfile());
  }
  Pipeline pipeline(options);
  pipeline.runThrough(options.emit == Emit::Mlir || options.emit == Emit::Svg
                          ? StringRef(options.stopAfter)
                          : StringRef(stages().back().name));
  std::string text = textOf(pipeline.module(), name, options);
  options.progress("", 1);
  OutputFile file(options.output);
  file.write(text);
  file.commit(finishDepfile());
}

void compile(CompileOptions options) {
  std::optional<OutputFile> depfile;
  if (!options.depfile.empty())
    depfile.emplace(options.depfile);
  std::vector<std::string> inputs;
  // Made as the inputs come, so that a path which it cannot hold fails at once.
  std::string rule;
  auto noteInput = [&](StringRef input) {
    OutputFile::requireDifferent(options.output, input);
    OutputFile::requireDifferent(options.depfile, input);
    if (isLibrary(options.emit))
      OutputFile::requireDifferent(headerPathOf(options.output), input);
    if (!input.empty() && !llvm::is_contained(inputs, input))
      inputs.emplace_back(input);
    if (depfile)
      rule = makeRule(options.output, inputs);
  };
  frontend::ImportOptions &source = options.source;
  llvm::for_each(std::array{source.model, source.init, source.weights, options.inputsLike},
                 noteInput);
  source.noteDataFile = noteInput;
  writeOutput(options, [&]() -> OutputFile * {
    if (!depfile)
      return nullptr;
    depfile->write(rule);
    return &*depfile;
  });
}

} // namespace doppio::driver
