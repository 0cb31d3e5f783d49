#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

LogicalResult GradOp::verify() {
  if (!llvm::equal(getYs().getTypes(), getSeeds().getTypes()))
    return emitOpError("must have a seed of the type of each differentiated value");
  if (!llvm::equal(getXs().getTypes(), getResultTypes()))
    return emitOpError("must have a result of the type of each variable");
  return verifyRule(*this, [&] {
    for (Value operand : getOperands())
      requireDomain(operand, Domain::Float);
  });
}

} // namespace doppio::net
