#include "codegen/cpu/Laps.h"

#include "ir/Locations.h"

using namespace mlir;

namespace doppio::codegen {

/// The step's name, and then its nodes as `doppio_step` has them.
static std::string labelOf(StringRef name, Location location) {
  std::string label;
  auto add = [&](StringRef text) {
    llvm::replace_copy(text, std::back_inserter(label), '\0', '?');
    label += '\0';
  };
  add(name);
  for (const SourceNode &node : nodesOf(location))
    for (StringRef text : {nameOf(node.phase), node.name, node.type, node.modulePath})
      add(text);
  return label;
}

void emitLap(Functions &functions, Part &part, StringRef name, Location location,
             const Size &flops) {
  Nest &nest = *part.nest;
  Value watch = part.field(kWatch);
  nest.branch(nest.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::ne, watch, part.null()), [&] {
    functions.callRuntime(
        nest, "doppio_rt_lap",
        {watch, functions.text(nest, labelOf(name, location)), nest.evaluate(flops)});
  });
}

} // namespace doppio::codegen
