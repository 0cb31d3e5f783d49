#include "passes/Rewriting.h"

#include "ir/Error.h"
#include "ir/Locations.h"
#include "ir/Tiling.h"
#include "ir/evaluator/Evaluator.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

LogicalResult forEachEntry(ModuleOp module, function_ref<void(func::FuncOp)> work) {
  try {
    for (func::FuncOp entry : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (!entry.getBody().hasOneBlock())
        fail("the function '{0}' must have one block", entry.getName());
      work(entry);
    }
    return success();
  } catch (const ModelError &error) {
    return emitError(module.getLoc(), error.what());
  }
}

Tensor withTypeOf(const Tensor &x, Value like) {
  return x.builder().create("reshape", x, {}, specOf(like));
}

Tensor retyped(const Tensor &x, ArrayRef<Size> shape) {
  return x.builder().create("reshape", x, {}, TensorSpec{x.element(), Shape(shape)});
}

Tensor asMatrix(const Tensor &x) {
  return reshape(x, {product(ArrayRef(x.spec().shape).drop_back()), x.size(-1)});
}

Tensor widened(const Tensor &x) { return convert(x, computeElement(x.element())); }

Operation *withResultTypes(Operation *op, TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(), types,
                       op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  return OpBuilder(op).create(state);
}

/// `root`, and the nearest of the operations that are dead once `replacement` has taken its place.
static SmallVector<Operation *> absorbedBy(Value replacement, Operation *root) {
  constexpr size_t kMostOperations = 32;
  llvm::SmallSetVector<Operation *, 8> dead;
  dead.insert(root);
  for (size_t next = 0; next < dead.size() && dead.size() < kMostOperations; ++next)
    for (Value operand : dead[next]->getOperands())
      if (operand != replacement && operand.getDefiningOp<Primitive>() &&
          llvm::all_of(operand.getUsers(), [&](Operation *user) { return dead.contains(user); }))
        dead.insert(operand.getDefiningOp());
  return llvm::to_vector(dead);
}

/// What a rule has built, which lies between `last` and `root`, gets the nodes whose work it takes
/// over. Movements do no work, and constants belong to no node.
static void inheritNodes(Operation *last, Operation *root, Value replacement) {
  // Or a chain of rewrites would make ever longer lists.
  constexpr size_t kMostNodes = 16;
  SmallVector<Operation *> absorbed = absorbedBy(replacement, root);
  llvm::erase_if(absorbed, [&](Operation *op) {
    return op != root && (isMovement(op) || op->getNumOperands() == 0);
  });
  if (llvm::all_of(absorbed, [&](Operation *op) { return op->getLoc() == root->getLoc(); }))
    return;
  for (Operation *made = root->getPrevNode(); made != last; made = made->getPrevNode()) {
    // A product that is rebuilt behind a transpose is still named as the product.
    auto *same =
        llvm::find_if(absorbed, [&](Operation *op) { return op->getName() == made->getName(); });
    SmallVector<Location> locations{
        same != absorbed.end() && !isElementwise(made) ? (*same)->getLoc() : made->getLoc()};
    for (Operation *op : llvm::reverse(absorbed))
      locations.push_back(op->getLoc());
    if (Location merged = mergeLocations(root->getContext(), locations);
        nodesOf(merged).size() <= kMostNodes)
      made->setLoc(merged);
  }
}

namespace {
class RulePattern : public RewritePattern {
public:
  RulePattern(MLIRContext *context, ArrayRef<Rules::Rule> rules, bool &failed)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context), rules(rules), failed(failed) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (failed || !isa<Primitive>(op))
      return failure();
    try {
      Builder builder(rewriter, op->getLoc());
      Operation *last = op->getPrevNode();
      for (const Rules::Rule &rule : rules)
        if (Tensor made = rule(op, builder)) {
          Value replacement = withTypeOf(made, op->getResult(0)).value();
          inheritNodes(last, op, replacement);
          rewriter.replaceOp(op, replacement);
          return success();
        }
    } catch (const ModelError &error) {
      failed = true;
      emitError(op->getLoc(), error.what());
    }
    return failure();
  }

private:
  ArrayRef<Rules::Rule> rules;
  bool &failed;
};
} // namespace

LogicalResult Rules::apply(ModuleOp module) const {
  bool failed = false;
  RewritePatternSet patterns(module.getContext());
  patterns.add<RulePattern>(module.getContext(), rules, failed);
  auto config = GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Disabled);
  // Stopping short of a fixed point leaves right code.
  (void)applyPatternsGreedily(module, std::move(patterns), config);
  return failure(failed);
}

std::optional<double> splatOf(Value value) {
  while (isa_and_nonnull<BroadcastOp, ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto constant = value.getDefiningOp<ConstantOp>();
  auto splat = constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : nullptr;
  if (!splat)
    return std::nullopt;
  return Array::from(splat.resizeSplat(splat.getType().clone({1}))).getFloat(0);
}

static bool foldsWithin(Value value, int &budget) {
  Operation *op = value.getDefiningOp();
  --budget;
  return op && !isa<WeightOp>(op) && budget > 0 && isEvaluable(op) &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) { return foldsWithin(operand, budget); });
}

bool willFold(Value value) {
  int budget = 64;
  return foldsWithin(value, budget);
}

} // namespace doppio
