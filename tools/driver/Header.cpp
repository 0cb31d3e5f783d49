#include "tools/driver/Header.h"

#include "ir/Symbols.h"
#include "runtime/Embedded.h"
#include "tools/driver/CSyntax.h"
#include "tools/driver/TypedCalls.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace doppio::driver {

std::string modelName(StringRef text) {
  std::string name;
  for (char c : text)
    name += isAlnum(c) ? c : '_';
  bool isClear = !name.empty() && isAlpha(name.front()) && !StringRef(name).starts_with("doppio");
  return isClear ? name : "net_" + name;
}

std::string headerText(const codegen::Manifest &manifest, StringRef name) {
  std::string text(runtime::publicHeader());
  raw_string_ostream os(text);
  auto line = [&](StringRef role, StringRef tensor, mlir::Type type) {
    TensorSpec spec = TensorSpec::of(type);
    for (Size &size : spec.shape)
      size = withoutTwins(size);
    os << " *   " << role << ' ' << commentSafe(("'" + tensor + "' " + spec.str()).str()) << '\n';
  };
  std::string guard = ("DOPPIO_MODEL_" + name + "_H").str();
  os << "\n#ifndef " << guard << "\n#define " << guard << "\n\n/* The model " << name << ".\n";
  for (const codegen::Manifest::Entry &entry : manifest.entries) {
    os << " *\n * Entry \"" << commentSafe(entry.name) << "\"\n";
    for (auto [input, type] : zip(entry.inputs, entry.type.getInputs()))
      line("input ", input, type);
    for (auto [result, type] : zip(entry.results, entry.type.getResults()))
      line("result", result, type);
  }
  if (!manifest.states.empty())
    os << " *\n * Kept between calls\n";
  for (const codegen::Manifest::State &state : manifest.states)
    line("state ", state.name, state.type);
  if (!manifest.carried.empty())
    os << " *\n * Carried from each call to the next, until doppio_reset_carried\n";
  for (const codegen::Manifest::Carried &tensor : manifest.carried)
    line("state ", tensor.name, tensor.type);
  os << " */\n#ifdef __cplusplus\nextern \"C\"\n#endif\nconst doppio_model *" << name
     << "_model(void);\n"
     << typedCalls(manifest, name) << "\n#endif /* " << guard << " */\n";
  return text;
}

} // namespace doppio::driver
