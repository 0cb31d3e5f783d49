#include "tools/driver/draw/Svg.h"

#include "ir/Error.h"
#include "ir/Ops.h"
#include "tools/driver/draw/Dot.h"
#include "tools/driver/draw/Graphviz.h"

using namespace mlir;

namespace doppio::driver {

static void requireTensorGraph(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) {
    bool isKnown = isa_and_present<net::NetDialect>(op->getDialect()) ||
                   isa<ModuleOp, func::FuncOp, func::ReturnOp>(op);
    return isKnown ? WalkResult::advance() : WalkResult::interrupt();
  });
  if (walk.wasInterrupted())
    fail("--emit svg draws the stages from 'import' to 'buffers'; later ones hold code and no "
         "graph, so use --emit mlir for them");
}

/// Graphviz gives each part its own name as a title, which a viewer shows as the tooltip.
static std::string withTooltips(StringRef svg, const llvm::StringMap<std::string> &tooltips) {
  constexpr StringLiteral kOpen = "<title>", kClose = "</title>";
  std::string result;
  while (!svg.empty()) {
    auto [before, title] = svg.split(kOpen);
    auto [name, after] = title.split(kClose);
    result += before;
    if (auto found = tooltips.find(name); found != tooltips.end())
      result += (kOpen + found->second + kClose).str();
    svg = after;
  }
  return result;
}

std::string drawSvg(ModuleOp module) {
  requireTensorGraph(module);
  std::vector<draw::Graph> entries;
  unsigned lastNumber = 0;
  for (auto entry : module.getOps<func::FuncOp>()) {
    draw::Graph &graph = entries.emplace_back(draw::readGraph(entry));
    draw::joinBoxes(graph);
    draw::dropExcess(graph);
    draw::cutEdges(graph, lastNumber);
  }
  draw::Dot dot = draw::writeDot(entries);
  return withTooltips(draw::runGraphviz(dot.text), dot.tooltips);
}

} // namespace doppio::driver
