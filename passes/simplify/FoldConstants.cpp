#include "ir/Allowance.h"
#include "ir/Error.h"
#include "ir/evaluator/Evaluator.h"
#include "ir/evaluator/Steps.h"
#include "passes/Compared.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_FOLDCONSTANTS
#include "passes/Passes.h.inc"

namespace {

class ConstantFolder {
public:
  explicit ConstantFolder(ModuleOp module) {
    module.walk([&](Operation *op) {
      for (NamedAttribute attribute : op->getAttrDictionary())
        if (auto elements = dyn_cast<DenseResourceElementsAttr>(attribute.getValue()))
          ++holders[elements];
    });
  }

  void run(func::FuncOp entry) {
    SmallVector<Operation *> ops;
    entry.walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops)
      visit(op);
  }

private:
  /// A value that depends only on constants, but is too large to keep.
  struct Lazy {
    double sourceBytes, steps;
    int operations;
  };

  void visit(Operation *op);
  Array compute(Operation *op);
  void eraseWithOperands(Operation *op);

  DenseMap<Value, Lazy> lazy;
  DenseMap<Attribute, int> holders;
};

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  void runOnOperation() override {
    ConstantFolder folder(getOperation());
    if (failed(forEachEntry(getOperation(), [&](func::FuncOp entry) { folder.run(entry); })))
      signalPassFailure();
  }
};

} // namespace

static double bytesIn(Value value) { return specOf(value).bytes().estimate(); }

Array ConstantFolder::compute(Operation *op) {
  return evaluatePrimitive(op, llvm::map_to_vector<2>(op->getOperands(), [&](Value operand) {
                             return compute(operand.getDefiningOp());
                           }));
}

void ConstantFolder::eraseWithOperands(Operation *op) {
  llvm::SmallSetVector<Value, 4> operands(op->operand_begin(), op->operand_end());
  if (auto constant = dyn_cast<ConstantOp>(op); constant && --holders[constant.getValue()] == 0)
    Array::release(constant.getValue());
  if (op->getNumResults())
    lazy.erase(op->getResult(0));
  op->erase();
  SmallVector<Value> unused(
      llvm::make_filter_range(operands, [](Value x) { return x.use_empty(); }));
  for (Value operand : unused)
    eraseWithOperands(operand.getDefiningOp());
}

void ConstantFolder::visit(Operation *op) {
  constexpr double kAlwaysFoldedBytes = 1 << 14, kMaxLazyBytes = 1 << 28;
  constexpr int kMaxLazyOperations = 32;
  // A kernel adds them a hundred times as fast as the evaluator.
  constexpr double kMaxTerms = 2e7;

  if (auto check = dyn_cast<CheckOp>(op); check && splatOf(check.getCondition())) {
    if (*splatOf(check.getCondition()) != 0)
      return eraseWithOperands(op);
    if (isa<func::FuncOp>(op->getParentOp()))
      fail("{0}", check.getMessage());
  }
  if (isa<ConstantOp, WeightOp>(op) || !isEvaluable(op))
    return;
  Lazy total{0, 0, 1};
  for (Value operand : op->getOperands()) {
    if (!operand.getDefiningOp<ConstantOp>() && !lazy.contains(operand))
      return;
    Lazy part = lazy.contains(operand)
                    ? lazy.at(operand)
                    : Lazy{bytesIn(operand), stepsOf(operand.getDefiningOp()), 0};
    total = {total.sourceBytes + part.sourceBytes, total.steps + part.steps,
             total.operations + part.operations};
  }
  if (termsOf(op) > kMaxTerms)
    return;
  total.steps += stepsOf(op);

  // Packing pads a single column to a whole panel, and a mapped filter is meant to be kept.
  double growth = isa<PadOp, ToTilesOp>(op) ? 16 : 4, bytes = bytesIn(op->getResult(0));
  if (isa<BroadcastOp, IotaOp>(op) ||
      bytes > std::max(growth * total.sourceBytes, kAlwaysFoldedBytes)) {
    if (bytes <= kMaxLazyBytes && total.operations <= kMaxLazyOperations && !mustBeComputedOnce(op))
      lazy[op->getResult(0)] = total;
    return;
  }
  if (Allowance &allowance = Allowance::of(op->getContext()); !allowance.affordsSteps(total.steps))
    return allowance.warnOfUnfolded(op->getLoc());
  Builder builder(op);
  Value folded = builder.constant(compute(op)).value();
  ++holders[folded.getDefiningOp<ConstantOp>().getValue()];
  op->getResult(0).replaceAllUsesWith(folded);
  eraseWithOperands(op);
}

} // namespace doppio
