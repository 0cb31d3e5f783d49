// Calls of the application's custom operators.

#include "codegen/host/RunEmitter.h"
#include "codegen/library/Descriptors.h"
#include "ir/Storage.h"
#include "ir/Symbols.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

/// The fields of `doppio_rt_operand`.
enum OperandField : uint8_t { kTypeCode, kTypeBits, kRank, kSizes, kData, kSlot, kOperandFields };

void RunEmitter::emitCall(Sequence &sequence, CallOp op) {
  for (OpResult result : op.getResults())
    if (!grows(result))
      places.reserve(sequence, result, shapeOf(result));

  Part &part = sequence.part();
  Nest &nest = *part.nest;
  SmallVector<Value> tensors(op.getInputs());
  llvm::append_range(tensors, op.getResults());
  Value table = nest.allocate(std::max<int64_t>(std::ssize(tensors), 1) * kOperandFields * 8);
  SmallVector<std::pair<StringRef, Value>> chosen;
  for (auto [number, tensor] : llvm::enumerate(tensors)) {
    Shape shape = shapeOf(tensor);
    Buffer sizes{nest.allocate(8 * std::max<int64_t>(std::ssize(shape), 1)), Element::I64};
    bool isOpen = false;
    for (auto [axis, size] : llvm::enumerate(shape)) {
      auto place = static_cast<int64_t>(axis);
      bool binds = bindsBySize(op, size);
      store(nest, sizes, place, nest.evaluate(binds ? -1 : size));
      if (binds)
        chosen.emplace_back(size.asAtom()->name, addressOf(nest, sizes, place));
      isOpen |= binds;
    }
    int64_t first = static_cast<int64_t>(number) * kOperandFields;
    auto set = [&](OperandField field, int64_t value) {
      store(nest, {table, Element::I64}, first + field, nest.integer(value));
    };
    set(kTypeCode, typeCode(elementOf(tensor)));
    set(kTypeBits, 8 * bytesOf(elementOf(tensor)));
    set(kRank, std::ssize(shape));
    set(kSlot, isOpen ? slotOf(cast<OpResult>(tensor)).value_or(-1) : -1);
    storePointer(nest, table, first + kSizes, sizes.pointer);
    storePointer(nest, table, first + kData, isOpen ? part.null() : places.of(part, tensor));
  }
  Value message =
      functions.callRuntime(nest, "doppio_rt_call_operator",
                            {part.field(kCall), functions.text(nest, op.getName()), table,
                             nest.integer(op.getNumOperands()), nest.integer(op.getNumResults())},
                            pointerType(nest.context()));
  for (auto [symbol, address] : chosen)
    setSymbol(part, symbol, load(nest, {address, Element::I64}, 0));
  sequence.endPart(message);
  device.lap(sequence, "custom_operator", op);

  // The runtime has filled these slots, which may have moved.
  for (OpResult result : op.getResults())
    if (grows(result))
      places.reserve(sequence, result, shapeOf(result));
}

} // namespace doppio::codegen
