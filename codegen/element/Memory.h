// Elements between memory and registers. In registers, integers are signless, a bool is an i1, and
// the 16-bit floats are f32.

#ifndef DOPPIO_CODEGEN_ELEMENT_MEMORY_H
#define DOPPIO_CODEGEN_ELEMENT_MEMORY_H

#include "codegen/element/Nest.h"

namespace doppio::codegen {

mlir::Type registerType(Element element, mlir::MLIRContext *context);
mlir::Type pointerType(mlir::MLIRContext *context);

/// An array of elements.
struct Buffer {
  mlir::Value pointer;
  Element element;
};

/// Offsets count elements, and may differ between lanes.
mlir::Value load(Nest &nest, const Buffer &buffer, const Size &offset);
void store(Nest &nest, const Buffer &buffer, const Size &offset, mlir::Value value);
/// The offset may be out of bounds.
void prefetch(Nest &nest, const Buffer &buffer, const Size &offset);
mlir::Value addressOf(Nest &nest, const Buffer &buffer, const Size &offset);

/// Entry `number` of an array of pointers.
mlir::Value loadPointer(Nest &nest, mlir::Value table, int64_t number);
void storePointer(Nest &nest, mlir::Value table, int64_t number, mlir::Value pointer);

/// `value` with the precision that it would have after a store and a load.
mlir::Value roundTo(Nest &nest, Element element, mlir::Value value);

} // namespace doppio::codegen

#endif
