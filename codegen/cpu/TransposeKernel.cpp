// A transpose whose lanes run along the rows of its input. Each lane then writes a row of the
// result from start to end, and so both sides use whole cache lines.

#include "codegen/cpu/KernelEmitter.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

static constexpr int64_t kLineFloats = 16;

/// The axis of the result along which the input is dense.
static int64_t sourceAxis(TransposeOp op) { return invertPermutation(op.getPermutation()).back(); }

bool followsSource(KernelEmitter &emitter, TransposeOp op) {
  Shape shape = shapeOf(op);
  if (shape.empty() || !shape[sourceAxis(op)].isStatic() ||
      shape[sourceAxis(op)].value() < emitter.lanes())
    return false;
  // A few elements behind it are one vector of the result, as in a panel.
  constexpr double kPanel = 64;
  return product(ArrayRef(shape).drop_front(sourceAxis(op) + 1)).estimate() > kPanel ||
         (sourceAxis(op) + 1 < std::ssize(shape) &&
          shape.back().estimate() < static_cast<double>(emitter.lanes()));
}

void emitTransposeKernel(KernelEmitter &emitter, TransposeOp op) {
  Shape shape = shapeOf(op);
  int64_t axis = sourceAxis(op), extent = shape[axis].value();
  int64_t width = extent >= kLineFloats ? kLineFloats : emitter.lanes();
  ArrayRef<Size> inner = ArrayRef(shape).drop_front(axis + 1);
  Shape tasks(ArrayRef(shape).take_front(axis));
  tasks.push_back(ceilDiv(extent, width));
  emitter.addLaunch(tasks, product(shape), product(inner) * (2 * width), [&](Task &task) {
    Nest &nest = task.nest;
    Size block = task.index.pop_back_val();
    auto columns = [&](const Size &first, int64_t count) {
      nest.loops(inner, [&](ArrayRef<Size> rest) {
        nest.withLanes(count, count, [&](const Size &lane) {
          Shape index = task.index;
          index.push_back(first + lane);
          llvm::append_range(index, rest);
          emitter.storeResults(task, index);
        });
      });
    };
    if (extent % width == 0)
      return columns(block * width, width);
    nest.branch(
        nest.compare(Predicate::Lt, block, extent / width), [&] { columns(block * width, width); },
        [&] { columns(extent - extent % width, extent % width); });
  });
}

} // namespace doppio::codegen
