#ifndef DOPPIO_TOOLS_DRIVER_COMPILE_H
#define DOPPIO_TOOLS_DRIVER_COMPILE_H

#include "tools/driver/Options.h"

namespace doppio::driver {

enum class Emit : uint8_t { SharedLibrary, StaticLibrary, Mlir, LlvmIr, Assembly, Ptx, Svg };

inline bool isLibrary(Emit emit) {
  return emit == Emit::SharedLibrary || emit == Emit::StaticLibrary;
}

struct CompileOptions : PipelineOptions {
  /// "-" is standard output.
  std::string output;
  /// Of the model, in the library's exports. By default the output file's.
  std::string name;
  /// If not empty: where to write a rule for make, which lists the files that were read.
  std::string depfile;
  Emit emit = Emit::SharedLibrary;
  /// With Emit::Mlir and Emit::Svg: the last stage to run.
  std::string stopAfter = "buffers";
};

/// Throws ModelError, and then has changed no file.
void compile(CompileOptions options);

} // namespace doppio::driver

#endif
