#include "ir/Tiling.h"

#include "ir/Error.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// Each row of a tile may need a general register for its address.
static constexpr int64_t kMaxRows = 8;
static constexpr int64_t kMaxVectors = 8;

CpuAttr targetOf(Operation *op) {
  auto module = isa<ModuleOp>(op) ? cast<ModuleOp>(op) : op->getParentOfType<ModuleOp>();
  auto cpu = module->getAttrOfType<CpuAttr>(kTargetAttribute);
  if (!cpu)
    fail("the module has no attribute {0}, which names the CPU", kTargetAttribute);
  return cpu;
}

Element computeElement(Element element) {
  return element == Element::F16 || element == Element::BF16 ? Element::F32 : element;
}

int64_t lanesOf(CpuAttr cpu, Element element) {
  return cpu.getVectorBytes() / std::max<int64_t>(bytesOf(computeElement(element)), 4);
}

/// The cycles for one step along the summed axis, on a core that does two multiply-adds and two
/// loads a cycle, and takes four cycles for a multiply-add. With few accumulators in flight, any
/// delay of a load stalls it.
static double stepCycles(int64_t rows, int64_t vectors) {
  auto accumulators = static_cast<double>(rows * vectors);
  auto loads = static_cast<double>(rows + vectors);
  return std::max({accumulators / 2, loads / 2, 4.0}) + loads / 16;
}

static double panelCycles(const Size &rows, int64_t tileRows, int64_t vectors) {
  if (!rows.isStatic())
    return stepCycles(tileRows, vectors) / static_cast<double>(tileRows);
  int64_t whole = rows.value() / tileRows, rest = rows.value() % tileRows;
  return static_cast<double>(whole) * stepCycles(tileRows, vectors) +
         (rest ? stepCycles(rest, vectors) : 0);
}

int64_t chooseTileRows(CpuAttr cpu, Element element, const Size &rows, int64_t panelWidth) {
  int64_t vectors = llvm::divideCeilSigned(panelWidth, lanesOf(cpu, element));
  // Beside the accumulators, registers hold one row of the panel and one broadcast element.
  int64_t most =
      std::min({(cpu.getRegisters() - vectors - 1) / vectors, kMaxRows, boundsOf(rows).high});
  int64_t best = 1;
  for (int64_t candidate = 2; candidate <= most; ++candidate)
    if (panelCycles(rows, candidate, vectors) <= panelCycles(rows, best, vectors))
      best = candidate;
  return best;
}

int64_t choosePanelWidth(CpuAttr cpu, Element element, const Size &rows, const Size &columns) {
  int64_t lanes = lanesOf(cpu, element), best = lanes;
  double bestCycles = INFINITY;
  for (int64_t vectors = 1; vectors <= kMaxVectors; ++vectors) {
    int64_t width = vectors * lanes, tileRows = chooseTileRows(cpu, element, rows, width);
    double panels = std::ceil(columns.estimate() / static_cast<double>(width));
    // A wider panel brings more bytes from the second-level cache for each multiply-add.
    double cycles =
        panels * panelCycles(rows, tileRows, vectors) * (vectors > 2 && tileRows < 6 ? 1.03 : 1);
    if (cycles < bestCycles) {
      best = width;
      bestCycles = cycles;
    }
  }
  return best;
}

} // namespace doppio
