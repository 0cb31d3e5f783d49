#include "passes/attention/Scores.h"

#include "ir/Gpu.h"
#include "passes/Remarks.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// Whether the two differ at most in how their leading axes are grouped.
static bool holdSameMatrices(Value a, Value b) {
  Shape x = shapeOf(a), y = shapeOf(b);
  return x.size() >= 2 && y.size() >= 2 && ArrayRef(x).take_back(2) == ArrayRef(y).take_back(2);
}

bool keepsRowsApart(Operation *op) {
  if (isElementwise(op))
    return true;
  if (!isa<ReshapeOp, BroadcastOp, SoftmaxOp, ReduceOp>(op))
    return false;
  Value input = op->getOperand(0), result = op->getResult(0);
  int64_t last = rankOf(input) - 1;
  if (auto softmax = dyn_cast<SoftmaxOp>(op))
    return softmax.getAxis() == last;
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getAxes() == ArrayRef(last);
  if (isa<ReshapeOp>(op))
    return holdSameMatrices(input, result);
  // A run-time size that only may be 1 is as good as equal.
  Shape from = shapeOf(input), to = shapeOf(result);
  return from.size() == to.size() && llvm::all_of(llvm::seq(last), [&](int64_t axis) {
           return from[axis] == to[axis] || !from[axis].isStatic();
         });
}

/// The nearest product from which `softmax` gets its input.
static MatMulOp findProduct(SoftmaxOp softmax) {
  constexpr size_t kMaxSteps = 32;
  llvm::SmallSetVector<Value, 8> seen;
  seen.insert(softmax.getInput());
  for (size_t next = 0; next < std::min(seen.size(), kMaxSteps); ++next) {
    Operation *op = seen[next].getDefiningOp();
    if (!op || op->getBlock() != softmax->getBlock())
      continue;
    if (auto product = dyn_cast<MatMulOp>(op))
      return product;
    if (rankOf(seen[next]) >= 2 && keepsRowsApart(op))
      seen.insert_range(op->getOperands());
  }
  return nullptr;
}

/// Returns false unless the use is by a product, with as many matrices as the others have.
static bool addSink(Scores &scores, OpOperand &use, bool isTransposed) {
  auto op = dyn_cast<MatMulOp>(use.getOwner());
  if (op && scores.sinks.empty())
    scores.heads = product(ArrayRef(shapeOf(op)).drop_back(2));
  if (!op || shapeOf(use.get())[rankOf(use.get()) - (isTransposed ? 1 : 2)] != scores.queries ||
      product(ArrayRef(shapeOf(op)).drop_back(2)) != scores.heads ||
      llvm::any_of(scores.sinks, [&](const Sink &sink) { return sink.op == op; }))
    return false;
  unsigned operand = use.getOperandNumber();
  scores.sinks.push_back({op, operand, isTransposed || operand == 1});
  return !isTransposed || operand == 0;
}

std::optional<Scores> findScores(SoftmaxOp softmax) {
  // Less than this is done sooner than a loop is started.
  constexpr int64_t kFewestScores = 256;
  Shape shape = shapeOf(softmax);
  auto decline = [&](const char *reason, const auto &...arguments) {
    remarkMissed(Decision::Attention, softmax, reason, arguments...);
    return std::nullopt;
  };
  if (shape.size() < 2 || !keepsRowsApart(softmax))
    return decline("the softmax is not along the rows of a matrix");
  Scores scores{product(ArrayRef(shape).drop_back(2)), shape[shape.size() - 2], shape.back()};
  MatMulOp first = findProduct(softmax);
  if (!first)
    return decline("no matrix product leads to the softmax by work on single rows");
  // Those are packed when compiling.
  if (willFold(first.getRhs()))
    return decline("the keys are constant, as a classifier's weights are");
  if (scores.heads == 0 || scores.keys == 1 ||
      boundsOf(scores.queries * scores.keys).high < kFewestScores)
    return decline("{0} heads of {1} queries by {2} keys are too little work for a loop",
                   scores.heads, scores.queries, scores.keys);

  SmallVector<Value> pending{first};
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!scores.values.insert(value).second)
      continue;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (keepsRowsApart(user))
        pending.push_back(user->getResult(0));
      else if (swapsLastAxes(user)
                   ? !llvm::all_of(user->getUses(),
                                   [&](OpOperand &next) { return addSink(scores, next, true); })
                   : !addSink(scores, use, false))
        return decline("the scores are needed whole by {0}", Named{user});
    }
  }
  auto isElsewhere = [&](const Sink &sink) { return sink.op->getBlock() != softmax->getBlock(); };
  if (!scores.values.contains(softmax) || scores.sinks.empty())
    return decline("no matrix product reads the softmax of the scores");
  if (llvm::any_of(scores.sinks, isElsewhere))
    return decline("a product inside a loop or a branch reads the scores");
  llvm::sort(scores.sinks,
             [](const Sink &a, const Sink &b) { return a.op->isBeforeInBlock(b.op); });
  return scores;
}

/// Moves all that `sink` needs before the group's first, if that is only a few plain operations.
static bool joinGroup(ArrayRef<Sink> group, Operation *sink) {
  constexpr int kMaxDistance = 256;
  Operation *first = group.front().op;
  DenseSet<Value> needed(sink->operand_begin(), sink->operand_end());
  SmallVector<Operation *> moved;
  int distance = 0;
  for (Operation *op = sink; op != first;) {
    op = op->getPrevNode();
    // Other operations bind or check sizes, which what follows them may rely on.
    if (!isa<Primitive>(op) || ++distance > kMaxDistance)
      return false;
    if (!needed.contains(op->getResult(0)))
      continue;
    if (llvm::any_of(group, [&](const Sink &member) { return member.op == op; }))
      return false;
    needed.insert_range(op->getOperands());
    moved.push_back(op);
  }
  for (Operation *op : llvm::reverse(moved))
    op->moveBefore(first);
  return true;
}

ArrayRef<Sink> takeGroup(ArrayRef<Sink> &sinks) {
  size_t count = 1;
  while (count < sinks.size() && joinGroup(sinks.take_front(count), sinks[count].op))
    ++count;
  ArrayRef<Sink> group = sinks.take_front(count);
  sinks = sinks.drop_front(count);
  return group;
}

} // namespace doppio
