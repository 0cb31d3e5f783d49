#include "ir/Gpu.h"
#include "ir/Locations.h"
#include "mlir/IR/IRMapping.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/Rewriting.h"
#include "passes/fuse/Planner.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_FUSE
#include "passes/Passes.h.inc"

/// Whether it only hands out a constant or a scalar. Nodes share such operations, so the location
/// of one may be that of any other node.
static bool isCommonProperty(Operation *op) {
  return op->getNumOperands() == 0 ||
         (isa<BroadcastOp, ReshapeOp>(op) &&
          (product(shapeOf(op->getOperand(0))) == 1 || willFold(op->getOperand(0))));
}

/// The member that a kernel is known by.
static Operation *namesakeOf(const KernelPlan &plan) {
  auto weight = [](Operation *op) {
    if (isPackedProduct(op) || isa<MatMulOp, FromTilesOp, ConvOp>(op))
      return 3;
    if (isa<SoftmaxOp, NormalizeOp, PoolOp, ReduceOp>(op))
      return 2;
    return isMovement(op) || isCommonProperty(op) ? 0 : 1;
  };
  return *llvm::max_element(plan.members,
                            [&](Operation *a, Operation *b) { return weight(a) < weight(b); });
}

/// Builds the kernel at its root, from copies of its members.
static KernelOp buildKernel(const KernelPlan &plan) {
  SetVector<Value> inputs;
  SmallVector<Location> locations{namesakeOf(plan)->getLoc()};
  for (Operation *op : llvm::reverse(plan.members)) {
    for (Value operand : op->getOperands())
      if (!llvm::is_contained(plan.members, operand.getDefiningOp()))
        inputs.insert(operand);
    if (!isCommonProperty(op))
      locations.push_back(op->getLoc());
  }
  auto results =
      llvm::map_to_vector(plan.results, [](Operation *op) -> Value { return op->getResult(0); });

  OpBuilder builder(plan.members.front());
  auto kernel = KernelOp::create(builder, mergeLocations(builder.getContext(), locations),
                                 ValueRange(results).getTypes(), inputs.getArrayRef(), nullptr);
  Block *body = builder.createBlock(&kernel.getRegion());
  IRMapping mapping;
  for (Value input : inputs)
    mapping.map(input, body->addArgument(input.getType(), input.getLoc()));
  for (Operation *op : llvm::reverse(plan.members))
    builder.clone(*op, mapping);
  YieldOp::create(builder, kernel.getLoc(), llvm::map_to_vector(results, [&](Value result) {
                    return mapping.lookup(result);
                  }));
  for (Operation *op : plan.members)
    if (Operation *copy = mapping.lookup(op); isCommonProperty(op) && !copy->use_empty())
      copy->setLoc(copy->user_begin()->getLoc());
  return kernel;
}

static void explain(const KernelPlan &plan, KernelOp kernel) {
  SmallVector<SourceNode> nodes = nodesOf(kernel.getLoc());
  if (nodes.size() > 1) {
    auto quoted = [](const SourceNode &node) {
      return llvm::formatv("'{0}' ({1})", node.name, node.type).str();
    };
    remarkPassed(Decision::Fusion, kernel, "its kernel also holds {0}",
                 llvm::join(llvm::map_range(llvm::drop_begin(nodes), quoted), ", "));
  }
  if (Operation *root = plan.members.front(); plan.boundary)
    remarkMissed(Decision::Fusion, root, "{0} does not join {1}: {2}", root->getName(),
                 Named{plan.boundary.reader}, plan.boundary.reason);
}

/// Whether it costs a kernel nothing to make the value, where reading it would.
static bool isFree(Operation *op) {
  if (auto constant = dyn_cast<ConstantOp>(op))
    return isa<SplatElementsAttr>(constant.getValue()) && constant.getValue().getNumElements() == 1;
  if (isa<ReshapeOp>(op))
    return op->getOperand(0).getDefiningOp() && isFree(op->getOperand(0).getDefiningOp());
  return isa<BroadcastOp, IotaOp, SizesOp>(op);
}

/// Kernels form within a block, so it gets its own copies of free operations from around it.
static void copyFreeOperations(Block &block) {
  IRMapping copies;
  auto builder = OpBuilder::atBlockBegin(&block);
  std::function<void(Operation *)> localize = [&](Operation *user) {
    for (OpOperand &use : user->getOpOperands()) {
      Operation *source = use.get().getDefiningOp();
      if (!source || source->getBlock() == &block || !isFree(source))
        continue;
      if (!copies.contains(use.get())) {
        Operation *copy = source->clone();
        localize(copy);
        copies.map(use.get(), builder.insert(copy)->getResult(0));
      }
      use.set(copies.lookup(use.get()));
    }
  };
  for (Operation &op : block)
    if (isa<Primitive>(op))
      localize(&op);
}

static void fuseBlock(Block &block) {
  for (Operation &op : block)
    if (isa<IfOp, LoopOp>(op))
      for (Region &region : op.getRegions())
        fuseBlock(region.front());
  copyFreeOperations(block);
  std::deque<KernelPlan> plans = planKernels(block);
  SmallVector<KernelOp> kernels = llvm::map_to_vector(plans, buildKernel);
  if (wantsRemarks(block.getParentOp()))
    for (auto [plan, kernel] : llvm::zip(llvm::reverse(plans), llvm::reverse(kernels)))
      explain(plan, kernel);
  for (auto [plan, kernel] : llvm::zip(plans, kernels))
    for (auto [op, result] : llvm::zip(plan.results, kernel.getResults()))
      op->getResult(0).replaceAllUsesWith(result);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

static void moveWithUsers(Operation *op, Operation *end) {
  op->moveBefore(end);
  for (Operation *user : op->getUsers())
    moveWithUsers(user, end);
}

static void fuse(func::FuncOp entry) {
  fuseBlock(entry.front());
  if (!isForGpu(entry))
    return;
  for (KernelOp kernel : llvm::to_vector(entry.getOps<KernelOp>()))
    if (isPlainUpdate(kernel))
      moveWithUsers(kernel, entry.front().getTerminator());
}

namespace {
struct Fuse : impl::FuseBase<Fuse> {
  void runOnOperation() override {
    if (failed(forEachEntry(getOperation(), fuse)))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
