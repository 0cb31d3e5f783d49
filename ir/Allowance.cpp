#include "ir/Allowance.h"

#include "ir/Error.h"
#include "ir/Ops.h"
#include "mlir/IR/DialectInterface.h"

#include <cmath>

using namespace mlir;

namespace doppio {

namespace {
struct Limit {
  double fixed, perStoredByte, most = INFINITY;

  double at(std::optional<int64_t> storedBytes) const {
    return storedBytes ? std::min(fixed + perStoredByte * static_cast<double>(*storedBytes), most)
                       : INFINITY;
  }
};

/// A dialect's interface is MLIR's place for what belongs to a context.
struct Holder : DialectInterface::Base<Holder> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Holder)
  explicit Holder(Dialect *dialect) : Base(dialect) {}

  Allowance allowance;
};
} // namespace

/// A node of 30 bytes can take a few hundred operations.
static constexpr Limit kOperations{50'000, 8, 20'000'000};
/// Room for sparse weights, packed integers, and equal weights that are stored once.
static constexpr Limit kConstantBytes{256 << 20, 64};
/// Dequantizing weights of 2 bits and packing them takes about half of this.
static constexpr Limit kSteps{25'000'000, 256};
/// So few steps cost about as much as compiling the operation would.
static constexpr double kFreeSteps = 4096;

Allowance &Allowance::of(MLIRContext *context) {
  Dialect *dialect = context->getOrLoadDialect<net::NetDialect>();
  auto *holder = dialect->getRegisteredInterface<Holder>();
  return (holder ? *holder : dialect->addInterface<Holder>()).allowance;
}

double Allowance::operationsFor(size_t bytes) { return static_cast<double>(bytes) / 64; }

/// In floats, since the type may be one that nothing has checked.
static double bytesIn(ShapedType type) {
  std::optional<Element> element = toElement(type.getElementType());
  auto bytes = static_cast<double>(element ? bytesOf(*element) : 1);
  for (int64_t size : type.getShape())
    bytes *= static_cast<double>(size);
  return bytes;
}

// MLIR calls this, so it must not throw.
void Allowance::notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) {
  ++operations;
  if (isa<net::ConstantOp, net::WeightOp>(op))
    constantBytes += bytesIn(cast<ShapedType>(op->getResult(0).getType()));
}

void Allowance::spendOperations(double count) {
  operations += count;
  requireNotOverdrawn();
}

void Allowance::spendConstant(ShapedType type) {
  constantBytes += bytesIn(type);
  requireNotOverdrawn();
}

bool Allowance::isOverdrawn() const {
  return operations > kOperations.at(storedBytes) || constantBytes > kConstantBytes.at(storedBytes);
}

void Allowance::requireNotOverdrawn() const {
  if (double limit = kOperations.at(storedBytes); operations > limit)
    fail("with its functions, loops, sequences and gradients spelled out, the model has more than "
         "{0:N} "
         "operations, the limit for one that stores {1:N} bytes",
         static_cast<int64_t>(limit), *storedBytes);
  if (double limit = kConstantBytes.at(storedBytes); constantBytes > limit)
    fail("the model's constants take more than {0:N} bytes, the limit for one that stores {1:N}",
         static_cast<int64_t>(limit), *storedBytes);
}

bool Allowance::affordsSteps(double count) {
  if (count <= kFreeSteps)
    return true;
  if (steps + count > kSteps.at(storedBytes))
    return false;
  steps += count;
  return true;
}

void Allowance::warnOfUnfolded(Location location) {
  if (!std::exchange(hasWarned, true))
    emitWarning(location, "computing the model's constants takes too long for a model of its size, "
                          "so each call computes the rest");
}

} // namespace doppio
