#include "tools/driver/Compile.h"

#include "codegen/cuda/Ptx.h"
#include "codegen/library/MachineCode.h"
#include "tools/driver/Header.h"
#include "tools/driver/Library.h"
#include "tools/driver/MakeRule.h"
#include "tools/driver/OutputFile.h"
#include "tools/driver/Pipeline.h"
#include "tools/driver/draw/Svg.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace doppio::driver {

static void writeText(ModuleOp module, StringRef name, const CompileOptions &options) {
  SmallString<0> text;
  llvm::raw_svector_ostream os(text);
  if (options.emit == Emit::Mlir) {
    OpPrintingFlags flags;
    module->print(os, options.keepWeights ? flags : flags.elideLargeResourceString(0));
    os << '\n';
  } else if (options.emit == Emit::Svg) {
    os << drawSvg(module);
  } else if (options.emit == Emit::Ptx) {
    os << codegen::takePtx(module).text;
  } else {
    codegen::writeMachineCode(module, name,
                              options.emit == Emit::LlvmIr ? codegen::CodeFormat::LlvmIr
                                                           : codegen::CodeFormat::Assembly,
                              os);
  }
  OutputFile file(options.output);
  file.write(text);
  file.commit();
}

static void writeOutput(const CompileOptions &options) {
  std::string name = modelName(
      !options.name.empty()
          ? StringRef(options.name)
          : llvm::sys::path::stem(options.output == "-" ? options.source.model : options.output));
  if (isLibrary(options.emit))
    return writeLibrary(options,
                        options.emit == Emit::StaticLibrary ? Linkage::Static : Linkage::Shared,
                        name, options.output);
  Pipeline pipeline(options);
  pipeline.runThrough(options.emit == Emit::Mlir || options.emit == Emit::Svg
                          ? StringRef(options.stopAfter)
                          : StringRef(stages().back().name));
  writeText(pipeline.module(), name, options);
}

void compile(CompileOptions options) {
  std::optional<OutputFile> depfile;
  if (!options.depfile.empty())
    depfile.emplace(options.depfile);
  std::vector<std::string> inputs;
  // Made as the inputs come, so that a path which it cannot hold fails before any output is
  // written.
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
  llvm::for_each(std::array{source.model, source.init, source.weights, source.inputsLike},
                 noteInput);
  source.noteDataFile = noteInput;
  writeOutput(options);
  if (depfile) {
    depfile->write(rule);
    depfile->commit();
  }
}

} // namespace doppio::driver
