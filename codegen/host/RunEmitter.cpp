#include "codegen/host/RunEmitter.h"

#include "codegen/element/Arithmetic.h"
#include "codegen/host/EntryEmitter.h"
#include "ir/Error.h"
#include "ir/Storage.h"
#include "ir/Symbols.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

RunEmitter::RunEmitter(Functions &functions, Device &device, func::FuncOp entry, Manifest &manifest)
    : functions(functions), device(device), entry(entry),
      places(functions, device, entry, manifest), innerSymbols(symbolsBoundWithin(entry)) {}

void RunEmitter::setSymbol(Part &part, StringRef name, Value value) {
  store(*part.nest, {part.field(kSymbols), Element::I64}, functions.cell(name), value);
}

void RunEmitter::emitAllReduce(Sequence &sequence, AllReduceOp op) {
  places.reserve(sequence, op->getResult(0), shapeOf(op));
  Part &part = sequence.part();
  Nest &nest = *part.nest;
  Value memory = places.of(part, op);
  places.copy(part, memory, op.getInput());
  sequence.endPart(
      functions.callRuntime(nest, "doppio_rt_all_reduce",
                            {part.field(kCall), memory, nest.evaluate(product(shapeOf(op))),
                             nest.integer(8 * bytesOf(elementOf(op)))},
                            pointerType(nest.context())));
  device.lap(sequence, "all_reduce", op);
}

void RunEmitter::emitReturn(Sequence &sequence, func::ReturnOp op) {
  for (OpOperand &use : op->getOpOperands()) {
    Shape shape = shapeOf(use.get());
    if (!mentions(shape, innerSymbols)) {
      places.deliver(sequence, use);
      continue;
    }
    Part &part = sequence.part();
    Nest &nest = *part.nest;
    Value sizes = nest.allocate(8 * std::ssize(shape));
    for (auto [axis, size] : llvm::enumerate(shape))
      store(nest, {sizes, Element::I64}, static_cast<int64_t>(axis), nest.evaluate(size));
    sequence.endPart(functions.callRuntime(nest, "doppio_rt_set_result",
                                           {part.field(kCall), nest.integer(use.getOperandNumber()),
                                            sizes, places.of(part, use.get())},
                                           pointerType(nest.context())));
  }
  // Whatever can fail comes before the first write to state.
  for (WriteOp write : entry.getOps<WriteOp>())
    places.deliver(sequence, write.getValueMutable());
}

void RunEmitter::emitOperation(Sequence &sequence, Operation *operation) {
  TypeSwitch<Operation *>(operation)
      .Case([&](IfOp op) { emitIf(sequence, op); })
      .Case([&](LoopOp op) { emitLoop(sequence, op); })
      .Case([&](YieldOp op) { emitYield(sequence, op); })
      .Case([&](AllReduceOp op) { emitAllReduce(sequence, op); })
      .Case([&](CallOp op) { emitCall(sequence, op); })
      .Case([&](func::ReturnOp op) { emitReturn(sequence, op); })
      .Case([&](CheckOp op) {
        device.check(
            sequence, [&](Part &part) { return places.of(part, op.getCondition()); },
            op.getMessage());
      })
      .Case([&](RequireOp op) {
        ArrayRef<Size> sides = op.getSides().getSizes();
        if (!isCheckedFirst(op, innerSymbols))
          sequence.failUnless(op.getMessage(), [&](Part &part) {
            return part.nest->compare(op.getPredicate(), sides[0], sides[1]);
          });
      })
      .Case([&](BindOp op) {
        Part &part = sequence.part();
        Nest &nest = *part.nest;
        Value value = device.read(part, {places.of(part, op.getValue()), Element::I64});
        setSymbol(part, op.getSymbol(),
                  emitUniform(nest, "clamp", Element::I64,
                              {value, nest.integer(0), nest.integer(Size::kMaxSymbol)}));
        sequence.endPart();
      })
      .Case([&](WriteOp op) {
        if (op->getParentOp() != entry)
          fail("state cannot be written inside a branch or a loop");
      })
      .Default([](Operation *op) {
        if (!isa<ConstantOp, ReshapeOp, ReadOp>(op))
          fail("{0} stands outside a kernel; run the stages before 'kernels' first", op->getName());
      });
}

func::FuncOp RunEmitter::emitBlock(Block &block) {
  Sequence sequence(functions, entry);
  SmallVector<KernelOp> neighbours;
  for (Operation &op : block) {
    auto kernel = dyn_cast<KernelOp>(op);
    bool takesNoStep = isa<ConstantOp, ReshapeOp, ReadOp, WriteOp>(op);
    // A slot may move when it is reserved, and is used until then.
    if (kernel ? llvm::any_of(kernel.getResults(), liesInSlot) : !takesNoStep)
      device.run(sequence, std::exchange(neighbours, {}), places);
    if (!kernel) {
      emitOperation(sequence, &op);
      continue;
    }
    for (OpResult result : kernel.getResults())
      places.reserve(sequence, result, shapeOf(result));
    neighbours.push_back(kernel);
  }
  return sequence.finish();
}

func::FuncOp RunEmitter::emit() {
  func::FuncOp body = emitBlock(entry.front());
  if (functions.cellCount() == std::ssize(functions.symbols()))
    return body;

  Sequence sequence(functions, entry);
  Part &part = sequence.part();
  Nest &nest = *part.nest;
  Value frame = nest.allocate(8 * int64_t{kFields}),
        cells = nest.allocate(8 * functions.cellCount());
  for (auto [number, name] : llvm::enumerate(functions.symbols()))
    store(nest, {cells, Element::I64}, static_cast<int64_t>(number),
          nest.evaluate(Size::symbol(name)));
  for (uint8_t field = 0; field < kFields; ++field)
    storePointer(nest, frame, field,
                 field == kSymbols ? cells : part.field(static_cast<FrameField>(field)));
  sequence.endPart(nest.create<func::CallOp>(body, frame).getResult(0));
  return sequence.finish();
}

func::FuncOp emitRun(Functions &functions, Device &device, func::FuncOp entry, Manifest &manifest) {
  return RunEmitter(functions, device, entry, manifest).emit();
}

} // namespace doppio::codegen
