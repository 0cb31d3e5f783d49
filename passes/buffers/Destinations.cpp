#include "passes/buffers/Destinations.h"

#include "ir/Carry.h"
#include "ir/Storage.h"
#include "ir/Symbols.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
namespace {

class Destinations {
public:
  explicit Destinations(func::FuncOp entry);
  void visit(OpOperand &use);
  /// Returns whether the result now lies where the input does.
  bool append(const CarriedTensor &carried);

  DenseSet<Value> placed;

private:
  bool canPlace(OpOperand &use, OpResult value) const;

  llvm::StringSet<> inner;
  DenseMap<Attribute, SmallVector<Value, 1>> reads;
  /// The last operation at which a call can fail.
  Operation *lastFallible = nullptr;
};

} // namespace

Destinations::Destinations(func::FuncOp entry) : inner(symbolsBoundWithin(entry)) {
  entry.walk([&](ReadOp read) { reads[read.getStateAttr()].push_back(read); });
  for (Operation &op : entry.front())
    if (mayFail(&op, inner) ||
        (isa<func::ReturnOp>(op) &&
         llvm::any_of(op.getOperands(), [&](Value x) { return mentions(shapeOf(x), inner); })))
      lastFallible = &op;
}

/// Whether each element of `value` is read only for the element of the results at the same offset,
/// and so before that is written. A scatter's input counts too, and is then `scatter`.
static bool isReadInStep(Value value, ScatterOp &scatter) {
  SetVector<Value> inStep;
  inStep.insert(value);
  for (size_t next = 0; next < inStep.size(); ++next)
    for (OpOperand &use : inStep[next].getUses()) {
      Operation *user = use.getOwner();
      if (isa<ScatterOp>(user) && use.getOperandNumber() == 0)
        scatter = cast<ScatterOp>(user);
      else if (isElementwise(user) || isa<ReshapeOp>(user))
        inStep.insert(user->getResult(0));
      else if (!isa<YieldOp>(user))
        return false;
    }
  return true;
}

/// Whether `kernel` is the last to read `old`, and can overwrite it as it goes.
static bool canOverwrite(KernelOp kernel, Value old, SmallVectorImpl<Value> &arguments) {
  return llvm::all_of(old.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<ReshapeOp>(user))
      return canOverwrite(kernel, user->getResult(0), arguments);
    // A write is done at the end, wherever it stands.
    if (user != kernel)
      return !isa<WriteOp>(user) &&
             kernel->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(kernel);
    ScatterOp scatter;
    arguments.push_back(kernel.getBody()->getArgument(use.getOperandNumber()));
    return isReadInStep(arguments.back(), scatter) &&
           (!scatter || storageOf(scatter.getInput()) == arguments.back());
  });
}

static bool overwrite(OpResult value, ArrayRef<Value> olds) {
  auto kernel = dyn_cast<KernelOp>(value.getOwner());
  SmallVector<Value> arguments;
  if (!kernel ||
      !llvm::all_of(olds, [&](Value old) { return canOverwrite(kernel, old, arguments); }))
    return false;
  for (ScatterOp scatter : kernel.getBody()->getOps<ScatterOp>())
    if (llvm::is_contained(arguments, storageOf(scatter.getInput())))
      scatter->setAttr(kInPlaceAttribute, UnitAttr::get(kernel.getContext()));
  return true;
}

bool Destinations::canPlace(OpOperand &use, OpResult value) const {
  Operation *user = use.getOwner();
  if (isa<func::ReturnOp>(user))
    return !mentions(shapeOf(use.get()), inner);
  // A failed check on a GPU stops the kernels that write state, but cannot stop cuBLAS.
  auto kernel = dyn_cast<KernelOp>(value.getOwner());
  if (isa<WriteOp>(user) && kernel && !kernel.getBody()->getOps<MatMulOp>().empty())
    return false;
  if (auto write = dyn_cast<WriteOp>(user))
    return (!lastFallible || lastFallible->isBeforeInBlock(value.getOwner())) &&
           overwrite(value, reads.lookup(write.getStateAttr()));
  unsigned number = use.getOperandNumber();
  if (grows(user->getParentOp()->getResult(number)))
    return false;
  auto loop = dyn_cast<LoopOp>(user->getParentOp());
  if (!loop)
    return true;
  if (number < loop.getNumCarried())
    return overwrite(value, Value(loop.getBody()->getArgument(number)));
  // From the end, a piece's place depends on its length, which may be known only later.
  Shape piece = shapeOf(use.get()), made = shapeOf(value);
  return !loop.getReversed() || (!made.empty() && piece.front() == made.front()) ||
         !mentions(piece, symbolsBoundWithin(loop));
}

static void markInPlace(OpOperand &use) {
  Operation *user = use.getOwner();
  auto known = user->getAttrOfType<DenseI64ArrayAttr>(kInPlaceAttribute);
  Ints numbers(known ? known.asArrayRef() : ArrayRef<int64_t>());
  numbers.push_back(use.getOperandNumber());
  user->setAttr(kInPlaceAttribute, DenseI64ArrayAttr::get(user->getContext(), numbers));
}

void Destinations::visit(OpOperand &use) {
  Operation *user = use.getOwner();
  auto value = dyn_cast<OpResult>(storageOf(use.get()));
  if (!value || !isa<KernelOp, IfOp, LoopOp>(value.getOwner()) ||
      value.getParentBlock() != user->getBlock() || placed.contains(value) || grows(value) ||
      !canPlace(use, value))
    return;
  placed.insert(value);
  markInPlace(use);
}

/// The concat that makes `value`, if the first bytes that it would write are those of `prefix`.
static ConcatOp concatBehind(Value prefix, Value value) {
  auto kernel = value.getDefiningOp<KernelOp>();
  if (!kernel || kernel.getNumResults() != 1)
    return nullptr;
  auto concat = kernel.getBody()->getTerminator()->getOperand(0).getDefiningOp<ConcatOp>();
  if (!concat || product(ArrayRef(shapeOf(concat)).take_front(concat.getAxis())) != 1)
    return nullptr;
  auto first = dyn_cast<BlockArgument>(storageOf(concat.getInputs().front()));
  return first && storageOf(kernel.getInputs()[first.getArgNumber()]) == prefix ? concat : nullptr;
}

/// The input's bytes never change, so it does not matter who reads them later, or what fails.
bool Destinations::append(const CarriedTensor &carried) {
  OpOperand &use = *carried.result;
  Value storage = storageOf(use.get());
  if (storage == carried.input && !mentions(shapeOf(use.get()), inner)) {
    markInPlace(use);
    return true;
  }
  ConcatOp concat = concatBehind(carried.input, storage);
  if (concat)
    visit(use);
  if (!isInPlace(use) || !concat)
    return false;
  concat->setAttr(kInPlaceAttribute, UnitAttr::get(concat.getContext()));
  return true;
}

static void copyThroughKernel(OpOperand &use) {
  OpBuilder builder(use.getOwner());
  Value value = use.get();
  auto kernel = KernelOp::create(builder, value.getLoc(), value.getType(), value, nullptr);
  Block *body = builder.createBlock(&kernel.getRegion(), {}, value.getType(), value.getLoc());
  YieldOp::create(builder, value.getLoc(), body->getArguments());
  use.set(kernel.getResult(0));
}

/// The next value of a state or a carried value must not lie in another, which may be set first.
static bool liesInSibling(OpOperand &use) {
  Operation *user = use.getOwner();
  Value storage = storageOf(use.get());
  if (isa<WriteOp>(user))
    return storage.getDefiningOp<ReadOp>();
  auto loop = dyn_cast<LoopOp>(user->getParentOp());
  auto argument = dyn_cast<BlockArgument>(storage);
  return loop && use.getOperandNumber() < loop.getNumCarried() && argument &&
         argument.getOwner() == loop.getBody() && argument.getArgNumber() != use.getOperandNumber();
}

DenseSet<Value> assignDestinations(func::FuncOp entry) {
  SmallVector<OpOperand *> uses;
  entry.walk([&](Operation *op) {
    if (isa<func::ReturnOp, WriteOp, YieldOp>(op) && !isa<KernelOp>(op->getParentOp()))
      llvm::append_range(uses, llvm::make_pointer_range(op->getOpOperands()));
  });
  for (OpOperand *use : uses)
    if (liesInSibling(*use))
      copyThroughKernel(*use);
  Destinations destinations(entry);
  for (const CarriedTensor &carried : carriedBy(entry))
    if (destinations.append(carried))
      entry.setResultAttr(carried.result->getOperandNumber(), kAppendedAttribute,
                          UnitAttr::get(entry.getContext()));
  for (OpOperand *use : uses)
    destinations.visit(*use);
  return std::move(destinations.placed);
}

} // namespace doppio
