#include "ir/Flops.h"

#include "ir/Ops.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// Of all axes but the last.
static Size rowsOf(Value value) { return product(ArrayRef<Size>(shapeOf(value)).drop_back()); }
static Size elementsOf(Value value) { return product(shapeOf(value)); }

/// A convolution and its two transposes all multiply each weight once for each position of the
/// convolution's output.
static Size multiplyAddsOf(Operation *primitive) {
  return llvm::TypeSwitch<Operation *, Size>(primitive)
      .Case<MatMulOp, PackedMatMulOp>(
          [](auto op) { return elementsOf(op) * shapeOf(op.getLhs()).back(); })
      .Case([](ConvOp op) { return rowsOf(op) * elementsOf(op.getFilter()); })
      .Case([](ConvTransposeOp op) { return rowsOf(op.getInput()) * elementsOf(op.getFilter()); })
      .Case([](ConvFilterOp op) { return rowsOf(op.getOutput()) * elementsOf(op); })
      .Case<PackedConvOp, PackedConvFilterOp>([](auto op) {
        // The panels are [groups, P, the axes that are summed over..., W].
        Shape panels = shapeOf(op.getPanels());
        return elementsOf(op) * product(ArrayRef(panels).drop_front(2).drop_back());
      })
      .Default([](Operation *) { return 0; });
}

Size flopsOf(Operation *primitive) { return 2 * multiplyAddsOf(primitive); }

} // namespace doppio
