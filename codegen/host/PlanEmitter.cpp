#include "codegen/element/Memory.h"
#include "codegen/host/EntryEmitter.h"
#include "ir/Storage.h"
#include "ir/Symbols.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

/// Leaves room in 64 bits for the sums and products that offsets are made of.
static constexpr int64_t kMaxBytes = int64_t(1) << 47;

func::FuncOp emitPlan(Functions &functions, func::FuncOp entry) {
  Type pointer = pointerType(entry.getContext());
  func::FuncOp plan = functions.add(entry.getName() + ".plan", {pointer, pointer, pointer}, pointer,
                                    entry.getLoc());
  std::unique_ptr<Nest> nest = functions.open(plan, [&](Nest &) { return plan.getArgument(0); });
  nest->trackOverflow();

  // Each is a condition that must hold, and what to say if it does not.
  SmallVector<std::pair<Value, Value>> checks;
  llvm::StringSet<> inner = symbolsBoundWithin(entry);
  entry.walk([&](RequireOp op) {
    if (!isCheckedFirst(op, inner))
      return;
    ArrayRef<Size> sides = op.getSides().getSizes();
    checks.emplace_back(nest->compare(op.getPredicate(), sides[0], sides[1]),
                        functions.text(*nest, op.getMessage()));
  });
  Value tooLarge = functions.text(*nest, "at these sizes, a tensor is too large");
  Value negative = functions.text(*nest, "at these sizes, a tensor has a negative size");
  DenseSet<std::pair<Type, Operation *>> seen;
  entry.walk([&](Operation *op) {
    Operation *parent =
        isa<KernelOp>(op->getParentOp()) ? op->getParentOp()->getParentOp() : op->getParentOp();
    for (Value result : op->getResults()) {
      TensorSpec spec = specOf(result);
      if (isStatic(spec.shape) || mentions(spec.shape, inner) ||
          !seen.insert({result.getType(), parent}).second)
        continue;
      checks.emplace_back(nest->compare(Predicate::Le, spec.bytes(), kMaxBytes), tooLarge);
      for (const Size &size : spec.shape)
        if (boundsOf(size).low < 0 && parent == entry)
          checks.emplace_back(nest->compare(Predicate::Ge, size, 0), negative);
    }
  });

  int64_t next = 0;
  for (Type type : entry.getResultTypes())
    for (const Size &size : TensorSpec::of(type).shape)
      store(*nest, {plan.getArgument(1), Element::I64}, next++,
            nest->evaluate(mentions(size, inner) ? -1 : size));
  store(*nest, {plan.getArgument(2), Element::I64}, 0, nest->evaluate(arenaBytesOf(entry)));
  Value scratch = nest->integer(0);
  entry.walk([&](LoopOp loop) {
    if (loop.getParallel())
      scratch = nest->create<arith::MaxSIOp>(scratch, nest->evaluate(arenaBytesOf(loop)));
  });
  store(*nest, {plan.getArgument(2), Element::I64}, 1, scratch);

  Value message = nest->create<LLVM::ZeroOp>(pointer);
  for (auto [holds, text] : llvm::reverse(checks))
    message = nest->create<arith::SelectOp>(holds, message, text);
  message = nest->create<arith::SelectOp>(nest->overflowed(), tooLarge, message);
  nest->create<func::ReturnOp>(message);
  // LLVM's scheduler takes quadratic time on one long block, as thousands of results make.
  constexpr size_t kMostOptimized = 5000;
  if (plan.front().getOperations().size() > kMostOptimized)
    for (StringRef name : {"no_inline", "optimize_none"})
      plan->setAttr(name, UnitAttr::get(plan.getContext()));
  return plan;
}

} // namespace doppio::codegen
