#include "ir/evaluator/Interpreter.h"

#include "ir/Locations.h"
#include "ir/Symbols.h"
#include "ir/evaluator/Bindings.h"
#include "ir/evaluator/Rules.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace doppio::net;

namespace doppio {
namespace {

using Arrays = SmallVector<Array>;

/// In one call, of all loops that a condition ends. Nothing else tells that one never does.
constexpr int64_t kMaxConditionalTurns = 100'000;

/// One call of an entry.
class Call {
public:
  Call(const Interpreter::State &state, Interpreter::Observer observer)
      : nextState(state), state(state), observer(observer) {}

  Arrays run(func::FuncOp entry, ArrayRef<Array> inputs);

  Interpreter::State nextState;

private:
  Arrays run(Block &block, ArrayRef<Array> arguments);
  Arrays run(Operation *op, ArrayRef<Array> operands);
  Arrays run(LoopOp loop, ArrayRef<Array> initial);
  Array join(LoopOp loop, Value result, MutableArrayRef<Array> pieces);
  void require(RequireOp op) const;
  void bindBySize(Operation *op, ValueRange places, ArrayRef<Array> arrays);
  Arrays operandsOf(Operation *op) const;

  /// The values of a block that die at each of its operations.
  using Deaths = DenseMap<Operation *, SmallVector<Value>>;
  const Deaths &deathsIn(Block &block);

  const Interpreter::State &state;
  Interpreter::Observer observer;
  Bindings bindings;
  DenseMap<Value, Array> values;
  int64_t conditionalTurns = 0;
  /// Outer blocks hold on to theirs while inner ones are added.
  std::map<Block *, Deaths> deaths;
};

} // namespace

const Call::Deaths &Call::deathsIn(Block &block) {
  auto [found, isNew] = deaths.try_emplace(&block);
  if (!isNew)
    return found->second;
  auto add = [&table = found->second, &block](ValueRange defined, Operation *birth) {
    for (Value value : defined) {
      Operation *last = birth;
      for (Operation *user : value.getUsers())
        if (Operation *outer = block.findAncestorOpInBlock(*user); last->isBeforeInBlock(outer))
          last = outer;
      table[last].push_back(value);
    }
  };
  add(block.getArguments(), &block.front());
  for (Operation &op : block)
    add(op.getResults(), &op);
  return found->second;
}

Arrays Call::operandsOf(Operation *op) const {
  Arrays operands;
  for (Value operand : op->getOperands())
    operands.push_back(values.at(operand));
  return operands;
}

void Call::bindBySize(Operation *op, ValueRange places, ArrayRef<Array> arrays) {
  for (auto [place, array] : llvm::zip(places, arrays)) {
    Shape shape = shapeOf(place);
    for (auto [size, given] : llvm::zip(shape, array.shape()))
      if (bindsBySize(op, size))
        bindings.bind(size.asAtom()->name, given);
  }
}

void Call::require(RequireOp op) const {
  if (!bindings.satisfies(op))
    throw CallFailure(op.getMessage().str());
}

Array Call::join(LoopOp loop, Value result, MutableArrayRef<Array> pieces) {
  Shape shape = shapeOf(result);
  if (loop.getReversed() && !bindsBySize(loop, shape.front()))
    std::reverse(pieces.begin(), pieces.end());
  Ints sizes(shape.size(), 0);
  for (auto [axis, size] : llvm::drop_begin(llvm::enumerate(shape)))
    if (!pieces.empty())
      sizes[axis] = pieces.front().shape()[axis];
    else if (bindings.knows(size))
      sizes[axis] = bindings.valueOf(size);
  for (const Array &piece : pieces) {
    if (piece.shape().drop_front() != ArrayRef(sizes).drop_front())
      fail("a loop appends {0} to {1}", specOf(piece), specOf(pieces.front()));
    sizes.front() += piece.shape().front();
  }
  Array whole(elementOf(result), sizes);
  char *next = whole.mutableData();
  for (const Array &piece : pieces)
    next = llvm::copy(piece.bytes(), next);
  return whole;
}

Arrays Call::run(LoopOp loop, ArrayRef<Array> initial) {
  Arrays carried(initial);
  ValueRange appended = loop.getResults().drop_front(carried.size());
  SmallVector<Arrays> pieces(appended.size());
  int64_t count = bindings.valueOf(loop.getMaxTurns()), turns = 0;
  for (;; ++turns) {
    bindBySize(loop, loop.getBody()->getArguments(), carried);
    if (turns >= count || (loop.getTrips() && !carried.front().getInt(0)))
      break;
    if (loop.getTrips() && ++conditionalTurns > kMaxConditionalTurns)
      fail("{0}", withNode(loop.getLoc(),
                           llvm::formatv("the evaluator gives up on loops that have not ended "
                                         "after {0:N} turns",
                                         kMaxConditionalTurns)
                               .str()));
    bindings.bind(loop.getTurn(), loop.getReversed() ? count - 1 - turns : turns);
    carried = run(*loop.getBody(), carried);
    for (Arrays &stack : llvm::reverse(pieces))
      stack.push_back(carried.pop_back_val());
  }
  if (loop.getTrips())
    bindings.bind(*loop.getTrips(), turns);
  for (auto [result, stack] : llvm::zip(appended, pieces))
    carried.push_back(join(loop, result, stack));
  bindBySize(loop, loop.getResults(), carried);
  return carried;
}

static Array sumOf(ArrayRef<Array> terms) {
  Array sum(terms.front().element(), terms.front().shape());
  for (int64_t i = 0; i < sum.size(); ++i) {
    evaluator::Accumulator total(Combine::Sum, sum.element());
    for (const Array &term : terms)
      total.add(term, i);
    total.store(sum, i);
  }
  return sum;
}

Arrays Call::run(Operation *op, ArrayRef<Array> operands) {
  Arrays results;
  TypeSwitch<Operation *>(op)
      .Case([&](Primitive) { results = {evaluator::evaluate(op, operands, bindings)}; })
      .Case([&](LoopOp loop) { results = run(loop, operands); })
      .Case([&](IfOp) {
        results = run(op->getRegion(operands[0].getInt(0) ? 0 : 1).front(), {});
        bindBySize(op, op->getResults(), results);
      })
      .Case([&](KernelOp kernel) { results = run(*kernel.getBody(), operands); })
      .Case([&](BindOp bind) {
        bindings.bind(bind.getSymbol(),
                      std::clamp<int64_t>(operands[0].getInt(0), 0, Size::kMaxSymbol));
      })
      .Case([&](RequireOp requirement) { require(requirement); })
      .Case([&](CheckOp check) {
        if (!operands[0].getInt(0))
          throw CallFailure(check.getMessage().str());
      })
      .Case([&](ReadOp read) { results = {state.find(read.getState())->second}; })
      .Case([&](WriteOp write) { nextState.find(write.getState())->second = operands[0]; })
      .Case([&](SplitOp) { results.append(op->getNumResults(), operands[0]); })
      .Case([&](SumOp) { results = {sumOf(operands)}; })
      .Case([&](IsTrainingOp) { results = {Array::ofInts(Element::Bool, {}, 1)}; })
      .Case<VariableOp, NoDerivativeOp, CustomGradientOp, AllReduceOp, LabelOp, RunningOp>(
          [&](auto) { llvm::append_range(results, operands.take_front(op->getNumResults())); })
      .Default([&](Operation *) {
        fail("{0}", withNode(op->getLoc(),
                             ("the evaluator cannot run " + op->getName().getStringRef()).str()));
      });
  return results;
}

Arrays Call::run(Block &block, ArrayRef<Array> arguments) {
  const Deaths &dying = deathsIn(block);
  auto forget = [&](Operation *op) {
    if (auto found = dying.find(op); found != dying.end())
      for (Value value : found->second)
        values.erase(value);
  };
  for (auto [argument, array] : llvm::zip(block.getArguments(), arguments))
    values.insert_or_assign(argument, array);
  for (Operation &op : block.without_terminator()) {
    Arrays results = run(&op, operandsOf(&op));
    for (auto [result, array] : llvm::zip(op.getResults(), results)) {
      if (observer)
        observer(result, array);
      values.insert_or_assign(result, array);
    }
    forget(&op);
  }
  Arrays yielded = operandsOf(block.getTerminator());
  forget(block.getTerminator());
  return yielded;
}

Arrays Call::run(func::FuncOp entry, ArrayRef<Array> inputs) {
  if (!entry.getBody().hasOneBlock())
    fail("the entry '{0}' must have one block", entry.getName());
  if (inputs.size() != entry.getNumArguments())
    fail("the entry '{0}' takes {1} inputs, not {2}", entry.getName(), entry.getNumArguments(),
         inputs.size());
  for (auto [argument, array] : llvm::zip(entry.getArguments(), inputs))
    if (!bindings.bindInput(specOf(argument), array))
      fail("input {0} is {1}, which does not fit {2}", argument.getArgNumber(), specOf(array),
           specOf(argument));
  // Passes rely on these from the entry's start, wherever they stand.
  for (RequireOp requirement : entry.getOps<RequireOp>())
    if (bindings.knows(requirement.getSides().getSizes()))
      require(requirement);
  return run(entry.front(), inputs);
}

Interpreter::Interpreter(ModuleOp module) {
  for (StateOp op : module.getOps<StateOp>())
    current.try_emplace(op.getSymName(), Array::from(op.getInitial()));
}

Arrays Interpreter::call(func::FuncOp entry, ArrayRef<Array> inputs, Observer observer) {
  Call call(current, observer);
  Arrays results = call.run(entry, inputs);
  current = std::move(call.nextState);
  return results;
}

} // namespace doppio
