// The upstream headers that nearly every file of the code generator includes.

#ifndef DOPPIO_CODEGEN_PRECOMPILED_H
#define DOPPIO_CODEGEN_PRECOMPILED_H

#include "ir/Precompiled.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#endif
