#include "codegen/cuda/KernelEmitter.h"

#include "codegen/element/Anchor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen::cuda {

Shape bindIndex(Nest &nest, const Size &number, ArrayRef<Size> shape) {
  Shape index = delinearize(number, shape);
  for (auto [position, extent] : llvm::zip(index, shape))
    position = extent == 1 ? 0 : nest.bind(nest.evaluate(position), extent);
  return index;
}

void KernelEmitter::addGrid(Grid grid) {
  if (grid.elements != 0)
    made.push_back(std::move(grid));
}

void KernelEmitter::addThreads(ArrayRef<Size> extents, const Size &elements,
                               std::function<void(Task &, ArrayRef<Size>)> body, Value source) {
  Size count = product(extents);
  auto perBlock = [count, shape = Shape(extents), body = std::move(body)](Task &task) {
    Nest &nest = task.nest;
    Size number = task.index.front() * kBlockThreads + task.block.thread();
    nest.branch(nest.compare(Predicate::Lt, number, count), [&] {
      body(task, bindIndex(nest, nest.bind(nest.evaluate(number), count), shape));
    });
  };
  addGrid({{ceilDiv(count, kBlockThreads)}, kBlockThreads, elements, perBlock, source});
}

SmallVector<int64_t> KernelEmitter::tensorsOf(const Grid &grid) const {
  SetVector<Value> read;
  read.insert_range(grid.source ? ValueRange(grid.source) : yielded());
  SmallVector<int64_t> numbers;
  for (size_t next = 0; next < read.size(); ++next)
    if (Operation *member = read[next].getDefiningOp())
      read.insert_range(member->getOperands());
    else
      numbers.push_back(cast<BlockArgument>(read[next]).getArgNumber());
  for (OpResult result : kernel().getResults())
    numbers.push_back(kernel().getBody()->getNumArguments() + result.getResultNumber());
  return numbers;
}

void KernelEmitter::storeResults(Task &task, ArrayRef<Size> index) const {
  task.elements.emitInto(task.results, yielded(), index);
}

/// cuBLAS does all of the work, unless the sum has no terms.
static void emitEmptySum(KernelEmitter &emitter, MatMulOp op) {
  Shape shape = shapeOf(op);
  Size isEmpty = 1 - min(shapeOf(op.getLhs()).back(), 1);
  emitter.addThreads(
      shape, product(shape) * isEmpty, [&emitter, op](Task &task, ArrayRef<Size> index) {
        Value result = op->getResult(0);
        Value zero = task.nest.constant(registerType(elementOf(result), task.nest.context()), 0);
        task.elements.withElement(result, zero, [&] { emitter.storeResults(task, index); });
      });
}

KernelEmitter::KernelEmitter(KernelOp kernel, const Gpu &gpu) : op(kernel), target(gpu) {
  TypeSwitch<Operation *>(anchorOf(kernel))
      .Case([&](MatMulOp product) { emitEmptySum(*this, product); })
      .Case<PackedMatMulOp, PackedConvOp, PackedConvFilterOp>(
          [&](Operation *product) { emitProductKernel(*this, product); })
      .Case([&](ConcatOp concat) { emitConcatKernel(*this, concat); })
      .Case([&](ScatterOp scatter) { emitScatterKernel(*this, scatter); })
      .Case([&](CumulateOp cumulate) { emitCumulateKernel(*this, cumulate); })
      .Case([&](ArgsortOp sort) { emitArgsortKernel(*this, sort); })
      .Default([&](Operation *root) {
        auto transpose = dyn_cast<TransposeOp>(root);
        if (!emitReductionKernel(*this) && !(transpose && emitTransposeKernel(*this, transpose)))
          emitLoopKernel(*this);
      });
}

} // namespace doppio::codegen::cuda
