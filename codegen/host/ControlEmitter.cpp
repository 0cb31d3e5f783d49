// Branches and loops. Each region is a function of its own, and values pass through memory.

#include "codegen/host/RunEmitter.h"
#include "ir/Locations.h"
#include "ir/Storage.h"
#include "ir/Symbols.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

/// Pairs each size of `place` that `binder` binds with the size that fills it.
static void addBindings(SmallVectorImpl<std::pair<Size, Size>> &bindings, Operation *binder,
                        Value place, ArrayRef<Size> shape) {
  for (auto [size, given] : llvm::zip(shapeOf(place), shape))
    if (bindsBySize(binder, size))
      bindings.emplace_back(size, given);
}

/// All at once, since a new size may be an expression of the old ones.
void RunEmitter::bindAll(Sequence &sequence, const Bindings &bindings) {
  if (bindings.empty())
    return;
  Part &part = sequence.part();
  Values values = llvm::map_to_vector(
      bindings, [&](const auto &binding) { return part.nest->evaluate(binding.second); });
  for (auto [binding, value] : llvm::zip(bindings, values))
    setSymbol(part, binding.first.asAtom()->name, value);
  sequence.endPart();
}

void RunEmitter::emitYield(Sequence &sequence, YieldOp op) {
  Operation *parent = op->getParentOp();
  auto loop = dyn_cast<LoopOp>(parent);
  Bindings bindings;
  // The pieces go first, since one may be a carried value as it was in this turn.
  for (OpOperand &use : llvm::reverse(op->getOpOperands())) {
    unsigned number = use.getOperandNumber();
    OpResult result = parent->getResult(number);
    Shape shape = shapeOf(use.get());
    if (loop && number >= loop.getNumCarried()) {
      shape.front() += places.appendedRows(result);
      if (!loop.getParallel())
        bindings.emplace_back(places.appendedRows(result), shape.front());
    } else {
      addBindings(bindings, parent, loop ? Value(loop.getBody()->getArgument(number)) : result,
                  shape);
    }
    if (grows(result))
      places.reserve(sequence, result, shape);
    places.deliver(sequence, use);
  }
  bindAll(sequence, bindings);
}

void RunEmitter::emitIf(Sequence &sequence, IfOp op) {
  for (OpResult result : op.getResults())
    if (!grows(result))
      places.reserve(sequence, result, shapeOf(result));
  func::FuncOp onTrue = emitBlock(op.getThenRegion().front()),
               onFalse = emitBlock(op.getElseRegion().front());
  Part &part = sequence.part();
  Nest &nest = *part.nest;
  Value condition = device.read(part, {places.of(part, op.getCondition()), Element::Bool});
  Value message = nest.allocate(8);
  nest.branch(
      condition, [&] { storePointer(nest, message, 0, part.call(onTrue)); },
      [&] { storePointer(nest, message, 0, part.call(onFalse)); });
  sequence.endPart(loadPointer(nest, message, 0));
}

/// Runs `body`, unless the call has been cancelled.
static Value callUnlessCancelled(Functions &functions, Part &part, func::FuncOp body) {
  Nest &nest = *part.nest;
  Value message = functions.callRuntime(nest, "doppio_rt_start_turn", part.field(kCall),
                                        pointerType(nest.context()));
  return nest.choose(
      nest.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::eq, message, part.null()), message.getType(),
      [&] { return part.call(body); }, [&] { return message; });
}

void RunEmitter::emitTurns(Sequence &sequence, LoopOp op) {
  func::FuncOp body = emitBlock(*op.getBody());
  Part &part = sequence.part();
  Nest &nest = *part.nest;
  Value count = nest.evaluate(op.getMaxTurns()), null = part.null();
  Value flag = op.getTrips() ? places.of(part, op.getResult(0)) : nullptr;
  auto goesOn = [&](ValueRange state) {
    Value holds = nest.create<arith::AndIOp>(
        nest.create<arith::CmpIOp>(arith::CmpIPredicate::slt, state[0], count),
        nest.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::eq, state[1], null));
    if (!flag)
      return holds;
    return nest.choose(
        holds, holds.getType(), [&] { return device.read(part, {flag, Element::Bool}); },
        [&] { return holds; });
  };
  Values last = nest.repeat({nest.integer(0), null}, goesOn, [&](ValueRange state) {
    Value done = nest.create<arith::AddIOp>(state[0], nest.integer(1));
    setSymbol(part, op.getTurn(),
              op.getReversed() ? nest.create<arith::SubIOp>(count, done) : state[0]);
    // A parallel loop ends as surely as a kernel, and state may be written before it.
    return Values{done, parallelLoopAround(op) ? part.call(body)
                                               : callUnlessCancelled(functions, part, body)};
  });
  if (op.getTrips())
    setSymbol(part, *op.getTrips(), last[0]);
  sequence.endPart(last[1]);
}

void RunEmitter::emitParallelTurns(Sequence &sequence, LoopOp op) {
  for (OpResult result : op.getResults())
    places.reserve(sequence, result, shapeOf(result));
  func::FuncOp body = emitBlock(*op.getBody());
  Part &part = sequence.part();
  Nest &nest = *part.nest;
  sequence.endPart(functions.callRuntime(
      nest, "doppio_rt_run_turns",
      {part.frame(), nest.create<func::ConstantOp>(body.getFunctionType(), body.getName()),
       nest.evaluate(op.getMaxTurns()), nest.integer(functions.cell(op.getTurn())),
       nest.integer(functions.cellCount()), nest.evaluate(arenaBytesOf(op))},
      pointerType(nest.context())));
  device.lap(sequence, "parallel_loop", op);
}

void RunEmitter::emitLoop(Sequence &sequence, LoopOp op) {
  if (op.getParallel())
    return emitParallelTurns(sequence, op);
  Bindings first, last;
  for (OpResult result : op.getResults()) {
    unsigned number = result.getResultNumber();
    if (number < op.getNumCarried()) {
      Value initial = op.getInitial()[number], argument = op.getBody()->getArgument(number);
      places.reserve(sequence, result, shapeOf(initial));
      Part &part = sequence.part();
      places.copy(part, places.of(part, result), initial);
      addBindings(first, op, argument, shapeOf(initial));
      addBindings(last, op, result, shapeOf(argument));
    } else {
      places.reserve(sequence, result, grows(result) ? Shape{0} : shapeOf(result));
      first.emplace_back(places.appendedRows(result), 0);
      addBindings(last, op, result, places.appendedRows(result));
    }
  }
  bindAll(sequence, first);
  emitTurns(sequence, op);
  // The largest size stands for any larger count, and for none, so the loop has not really ended.
  if (boundsOf(op.getTurnsRun()).high >= Size::kMaxSymbol && !parallelLoopAround(op))
    sequence.failUnless(withNode(op.getLoc(), "the loop has reached the limit of 2147483647 turns"),
                        [&](Part &part) {
                          return part.nest->compare(Predicate::Lt, op.getTurnsRun(),
                                                    Size::kMaxSymbol);
                        });
  bindAll(sequence, last);
}

} // namespace doppio::codegen
