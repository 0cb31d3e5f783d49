// What the elementwise primitives compute, on scalars or vectors in registers.

#ifndef DOPPIO_CODEGEN_ELEMENT_ARITHMETIC_H
#define DOPPIO_CODEGEN_ELEMENT_ARITHMETIC_H

#include "codegen/element/Nest.h"

namespace doppio::codegen {

/// Operands may be a mix of scalars and vectors.
mlir::Value emitElementwise(Nest &nest, mlir::Operation *op, Values operands);
/// The primitive of that name, whose operands and result are of type `element`.
mlir::Value emitUniform(Nest &nest, llvm::StringRef name, Element element, Values operands);
mlir::Value emitCompare(Nest &nest, Predicate predicate, Element element, mlir::Value a,
                        mlir::Value b);
mlir::Value emitConvert(Nest &nest, mlir::Value value, Element from, Element to);
mlir::Value emitCombine(Nest &nest, Combine combine, Element element, mlir::Value a, mlir::Value b);
/// `a * b + c`
mlir::Value emitMultiplyAdd(Nest &nest, mlir::Value a, mlir::Value b, mlir::Value c);
/// Element `index` of `array`.
mlir::Value emitConstant(Nest &nest, const Array &array, int64_t index = 0);

/// A function of floats that has no instruction, such as `exp`.
mlir::Value emitMathFunction(Nest &nest, llvm::StringRef name, mlir::ValueRange operands);
/// Roughly the instructions that one vector of `op` takes.
double costOfElementwise(mlir::Operation *op);

} // namespace doppio::codegen

#endif
