// Reductions, softmax and norms. A team of threads has one row: it shares out the terms of each
// statistic, and then the row's elements, all in one launch.

#include "codegen/cuda/KernelEmitter.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen::cuda {
namespace {

/// What the reductions of a kernel have in common.
struct Rows {
  explicit Rows(ValueRange results);

  /// No statistic depends on the axes behind so many.
  size_t axes = 0;
  /// Of the longest reduction, at typical sizes.
  double terms = 0;
  bool isStatic = true;
  /// The terms of some reduction lie side by side.
  bool areDense = false;

private:
  void visit(Value value, const Shape &index);
  void note(Operation *op, ArrayRef<Size> row);

  IndexVariables variables;
  Shape root;
  SmallVector<std::pair<Value, Shape>> seen;
};

} // namespace

Rows::Rows(ValueRange results) : root(variables.make(shapeOf(results.front()))) {
  for (Value result : results)
    visit(result, root);
}

void Rows::note(Operation *op, ArrayRef<Size> row) {
  for (auto [axis, variable] : llvm::enumerate(root))
    if (variable != 0 && llvm::any_of(row, [&](const Size &i) { return i.dependsOn(variable); }))
      axes = std::max(axes, axis + 1);
  Size count = product(innerExtents(op));
  terms = std::max(terms, count.estimate());
  isStatic &= count.isStatic();
  // The row's index is 0 along the axes that are reduced.
  Shape input = shapeOf(op->getOperand(0));
  auto last = llvm::find_if(llvm::reverse(input), [](const Size &size) { return size != 1; });
  areDense |= last != input.rend() && row[input.rend() - last - 1] == 0;
}

void Rows::visit(Value value, const Shape &index) {
  Operation *op = value.getDefiningOp();
  if (!op || llvm::is_contained(seen, std::pair(value, index)))
    return;
  seen.emplace_back(value, index);
  Shape extents = innerExtents(op);
  if (isa<ReduceOp, SoftmaxOp, NormalizeOp>(op))
    note(op, operandIndex(op->getOpOperand(0), index, Shape(extents.size(), 0)));
  Shape inner = variables.make(extents);
  for (OpOperand &operand : op->getOpOperands())
    visit(operand.get(), operandIndex(operand, index, inner));
}

namespace {
struct Teams {
  int64_t threads, size;
  bool areNeighbours;

  int64_t count() const { return threads / size; }
};
} // namespace

static std::optional<Teams> chooseTeams(const Rows &rows, const Size &count, const Size &elements) {
  constexpr double kFewTerms = 16, kTermsPerThread = 4, kEnoughRows = 1 << 15, kFewRows = 64;
  constexpr int64_t kMostThreads = 512;
  double work = std::max(rows.terms, elements.estimate());
  if (rows.terms == 0 || work < kFewTerms)
    return std::nullopt;
  // A size that is chosen at run time may be very large.
  bool isLong = boundsOf(count).high <= kFewRows && !rows.isStatic;
  auto wanted = static_cast<int64_t>(
      llvm::PowerOf2Ceil(static_cast<uint64_t>(std::min(work / kTermsPerThread, 1e9))));
  if (!rows.areDense && elements == 1) {
    if (count.estimate() >= kEnoughRows && count.isStatic())
      return std::nullopt;
    int64_t warps = std::min(wanted, kMostThreads / kWarp);
    return Teams{warps * kWarp, warps, /*areNeighbours=*/false};
  }
  if (isLong || wanted > 8 * kWarp || (wanted > kWarp && count.estimate() <= 16 * kFewRows)) {
    int64_t size =
        isLong ? kBlockThreads
               : std::min(wanted, count.estimate() <= kFewRows ? kMostThreads : kBlockThreads);
    return Teams{size, size, /*areNeighbours=*/true};
  }
  int64_t size = std::min(wanted, kWarp);
  return Teams{boundsOf(count * size).high <= kWarp ? kWarp : 4 * kWarp, size,
               /*areNeighbours=*/true};
}

bool emitReductionKernel(KernelEmitter &emitter) {
  Shape shape = shapeOf(emitter.yielded().front());
  if (llvm::is_contained(shape, 0))
    return false;
  Rows rows(emitter.yielded());
  Shape outer(ArrayRef(shape).take_front(rows.axes)), inner(ArrayRef(shape).drop_front(rows.axes));
  Size count = product(outer);
  std::optional<Teams> chosen = chooseTeams(rows, count, product(inner));
  if (!chosen)
    return false;

  auto body = [=, &emitter, teams = *chosen](Task &task) {
    Nest &nest = task.nest;
    const Size &thread = task.block.thread();
    Team team =
        teams.areNeighbours ? task.block.teamOfNeighbours(teams.size) : task.block.teamOfLane();
    Size number = task.index.front() * teams.count() +
                  (teams.areNeighbours ? floorDiv(thread, teams.size) : mod(thread, kWarp));
    // A team to spare takes part in the block's exchanges, on the last row, and stores nothing.
    Shape row = bindIndex(nest, nest.bind(nest.evaluate(min(number, count - 1)), count), outer);
    Value end = nest.evaluate(product(inner) * isAtLeast(count - 1, number));
    task.elements.withTeam(team, [&] {
      nest.loop(team.rank, end, nest.integer(team.size), product(inner), {},
                [&](const Size &position, ValueRange) {
                  nest.diverge();
                  Shape index = row;
                  index.append(delinearize(product(inner) == 1 ? 0 : position, inner));
                  emitter.storeResults(task, index);
                  return Values();
                });
    });
    // All threads have loaded what is the same along the row, and a result may take its place.
    if (product(inner) == 1) {
      OpBuilder::InsertionGuard guard(nest.opBuilder());
      nest.opBuilder().setInsertionPoint(&nest.opBuilder().getInsertionBlock()->back());
      task.block.synchronize();
    }
  };
  emitter.addGrid({{ceilDiv(count, chosen->count())}, chosen->threads, product(shape), body});
  return true;
}

} // namespace doppio::codegen::cuda
