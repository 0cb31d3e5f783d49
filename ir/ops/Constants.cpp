#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

TensorSpec ConstantOp::inferType() { return TensorSpec::of(getValue().getType()); }

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

TensorSpec WeightOp::inferType() { return TensorSpec::of(getValue().getType()); }

TensorSpec SizesOp::inferType() {
  TensorSpec result = specOf(getResult());
  if (product(result.shape) != static_cast<int64_t>(getValues().getSizes().size()))
    fail("{0} sizes do not fill {1}", getValues().getSizes().size(), result);
  return result;
}

TensorSpec IotaOp::inferType() { return {Element::I64, {product(shapeOf(getResult()))}}; }

} // namespace doppio::net
