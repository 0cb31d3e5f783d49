#include "tools/driver/Library.h"

#include "codegen/cpu/Target.h"
#include "codegen/library/LibraryWriter.h"
#include "ir/Error.h"
#include "tools/driver/Header.h"
#include "tools/driver/Pipeline.h"
#include "tools/io/Error.h"
#include "tools/io/ForeignHeader.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <deque>

using namespace mlir;

namespace doppio::driver {

std::string headerPathOf(StringRef library) {
  SmallString<128> path(library);
  llvm::sys::path::replace_extension(path, "h");
  return path.str().str();
}

/// In the order in which the library tries them.
static std::vector<std::string> cpusOf(const PipelineOptions &options) {
  if (options.cpus.empty())
    return {""};
  std::vector<std::string> cpus = codegen::bestCpusFirst(options.triple, options.cpus);
  if (cpus.size() == 1)
    return cpus;
  if (options.cuda)
    fail("a library for a GPU has code for one CPU; give --cpu once");
  const frontend::ImportOptions &source = options.source;
  for (StringRef input : {source.model, source.init, source.weights})
    if (bool isPipe = false; !llvm::sys::fs::is_other(input, isPipe) && isPipe)
      fail("'{0}' is read once for each CPU, so it must be a regular file", input);
  return cpus;
}

namespace {
using Listener = std::function<void(StringRef)>;

/// Takes the model through the stages, once for each CPU. Only one has its weights at a time.
class Variants {
public:
  explicit Variants(const PipelineOptions &given)
      : given(given), cpus(cpusOf(given)), options(given) {
    options.note = unlessRepeated(given.note);
    options.source.warn = unlessRepeated(given.source.warn);
    // The stages of one CPU report up to a half.
    options.progress = [this](StringRef step, double done) {
      this->given.progress(step, (0.5 * static_cast<double>(current) + done) /
                                     static_cast<double>(cpus.size()));
    };
  }

  void addTo(codegen::LibraryWriter &writer) {
    for (current = 0; current < cpus.size(); ++current) {
      Pipeline &pipeline = pipelines.emplace_back(options, cpus[current]);
      pipeline.runThrough(stages().back().name);
      writer.add(pipeline.module());
    }
  }
  ModuleOp first() { return pipelines.front().module(); }

private:
  Listener unlessRepeated(const Listener &listener) {
    return [this, listener](StringRef message) {
      if (firstToSay.try_emplace(message, current).first->second == current)
        listener(message);
    };
  }

  const PipelineOptions &given;
  std::vector<std::string> cpus;
  size_t current = 0;
  /// For each message, the number of a CPU.
  llvm::StringMap<size_t> firstToSay;
  PipelineOptions options;
  std::deque<Pipeline> pipelines;
};
} // namespace

/// Opening a pipe would wait for its reader.
static StringRef checkedLibraryPath(StringRef path) {
  if (OutputFile::areSame(headerPathOf(path), path))
    fail("the library cannot be named '{0}', since its header is", path);
  if (bool isOther = false; !llvm::sys::fs::is_other(path, isOther) && isOther)
    fail("a library must be written to a regular file, which '{0}' is not", path);
  try {
    io::requireNoForeignHeader(headerPathOf(path));
  } catch (const io::Error &error) {
    fail("{0}", error.what());
  }
  return path;
}

LibraryFiles::LibraryFiles(const PipelineOptions &options, Linkage linkage, StringRef name,
                           StringRef path)
    : library(checkedLibraryPath(path), /*isExecutable=*/linkage == Linkage::Shared),
      header(headerPathOf(path)) {
  Variants variants(options);
  codegen::LibraryWriter writer(name, linkage, library.folder());
  variants.addTo(writer);
  header.write(headerText(codegen::Manifest::of(variants.first()), name));
  library.write([&](raw_ostream &os) {
    writer.finish(os, [&](StringRef step, double done) { options.progress(step, 0.5 + done / 2); });
  });
}

} // namespace doppio::driver
