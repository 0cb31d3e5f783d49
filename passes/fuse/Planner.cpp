// Walks a block backwards, so that when it reaches an operation it knows every way in which kernels
// read its value. The operation then joins those kernels, or starts one of its own.
//
// Work that costs more than a load is never repeated: it joins only one kernel, which reads each
// element once.

#include "passes/fuse/Planner.h"

#include "ir/Error.h"
#include "ir/Gpu.h"
#include "ir/IndexMap.h"
#include "passes/Compared.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
namespace {

/// One way in which a kernel reads a value.
struct Read {
  KernelPlan *kernel;
  Shape index;
  enum Kind : uint8_t {
    Once,
    /// Each element is read several times: under a window, or by each pass of a softmax.
    Repeated,
    /// By the address of its first element and a stride for each axis.
    Strided,
    /// Likewise, with a stride of 1 along the last axis.
    Rows,
    /// As a dense array, or as the transpose of one.
    Matrices,
    /// As a dense array.
    Dense
  } kind = Once;
  /// Only under a condition or at positions that data chooses, which nothing is hoisted out of.
  bool guarded = false;

  /// A member that reads it so, for remarks.
  Operation *reader = nullptr;

  bool operator==(const Read &other) const {
    return std::tie(kernel, index, kind, guarded) ==
           std::tie(other.kernel, other.index, other.kind, other.guarded);
  }
};

struct Demand {
  SmallVector<Read, 1> reads;
  /// The earliest operation, other than through `reads`, that needs the value in memory.
  Operation *neededBy = nullptr;
  /// What keeps a reshape of the value out of a kernel.
  Boundary behindView;

  void needBy(Operation *op) {
    neededBy = neededBy && neededBy->isBeforeInBlock(op) ? neededBy : op;
  }
};

class Planner {
public:
  std::deque<KernelPlan> run(Block &block);

private:
  void place(Operation *op, Demand demand);
  void placeMovement(Operation *op, Demand demand);
  void startKernel(Operation *op, Boundary boundary);
  bool startLibraryCall(Operation *op);
  void join(Operation *op, const Read &read);
  void addRead(Value value, Read read);

  std::deque<KernelPlan> kernels;
  DenseMap<Value, Demand> demands;
  IndexVariables variables;
};

} // namespace

/// Bounds the code of a kernel, and the depth of the emitter's recursion.
static constexpr size_t kMaxMembers = 96;
static constexpr size_t kMaxResults = 4;

/// These write their result piece by piece, so they can only be a kernel's root.
static bool writesPieces(Operation *op) {
  return isa<ConcatOp, ScatterOp, CumulateOp, ArgsortOp, ToTilesOp>(op);
}
/// These hand their elements to the operations behind them, in an order of their own.
static bool drivesKernel(Operation *op) { return isPackedProduct(op) || isa<FromTilesOp>(op); }
static bool hasInnerLoops(Operation *op) {
  return isa<ReduceOp, SoftmaxOp, NormalizeOp, PoolOp, FoldOp, ConvOp>(op);
}

static Operation *rootOf(const Read &read) { return read.kernel->members.front(); }
static Shape rootShape(const Read &read) { return shapeOf(rootOf(read)->getResult(0)); }
static bool hasRoom(const Read &read) { return read.kernel->members.size() < kMaxMembers; }

/// Whether the kernel reads the value's elements in the order in which it writes its own.
static bool isInOrder(const Read &read, ArrayRef<Size> shape) {
  Shape root = rootShape(read);
  return read.kind == Read::Once && !read.guarded && !writesPieces(rootOf(read)) &&
         product(shape) == product(root) &&
         linearize(read.index, shape) == linearize(read.kernel->index, root);
}

/// Whether some loop of the kernel would compute the same element again. The emitter hoists a value
/// out of the loops that are inside all on which it depends.
static bool recomputes(const Read &read) {
  if (read.kind != Read::Once)
    return true;
  bool skippedLoop = false;
  unsigned lastRootVariable = 0;
  for (const Size &variable : read.kernel->index) {
    if (variable.isStatic())
      continue;
    lastRootVariable = variable.asAtom()->id;
    bool used = llvm::any_of(read.index, [&](const Size &i) { return i.dependsOn(variable); });
    if (used ? skippedLoop : read.guarded)
      return true;
    skippedLoop |= !used;
  }
  bool usesInnerLoop = false;
  for (const Size &position : read.index)
    position.forEachVariable([&](const Atom &atom) {
      usesInnerLoop |= atom.kind == Atom::Index && atom.id > lastRootVariable;
    });
  return skippedLoop && usesInnerLoop;
}

/// Whether the index steps through whole axes, one variable each.
static bool isPlain(const Read &read) {
  return llvm::all_of(read.index, [](const Size &i) {
    return i == 0 || (i.asAtom() && i.asAtom()->kind == Atom::Index);
  });
}

/// Behind a flatten, a bias would be read at a remainder that each lane must divide for.
static bool scattersBroadcast(Operation *op, const Read &read) {
  auto divides = [](const Term &term) { return term.factors.back()->kind == Atom::FloorDiv; };
  return !read.index.empty() && llvm::any_of(read.index.back().terms(), divides) &&
         llvm::any_of(op->getOperands(),
                      [](Value operand) {
                        auto broadcast = operand.getDefiningOp<BroadcastOp>();
                        return broadcast && product(shapeOf(broadcast.getInput())) != 1;
                      }) &&
         !read.guarded;
}

/// On a GPU, one block does all that a kernel computes from one result of a reduction.
static bool starvesGpu(Operation *reduction, const Read &read) {
  constexpr int64_t kFewResults = 64, kLongRow = 1 << 13;
  Size results = product(shapeOf(reduction->getResult(0)));
  return isForGpu(reduction) && boundsOf(results).high <= kFewResults &&
         product(rootShape(read)).estimate() > kLongRow * results.estimate();
}

static constexpr const char *kFull = "that kernel has as many operations as one may have";
static constexpr const char *kFromMemory = "that kernel needs this operand in memory";

static const char *obstacleToDriving(Operation *op, const Read &read) {
  Shape shape = shapeOf(op->getResult(0));
  if (read.kernel->hasProduct)
    return "that kernel has a product already";
  if (read.kernel->hasInnerLoops)
    return "that kernel has a reduction or a window, which cannot follow a product";
  if (!isInOrder(read, shape) || rootShape(read).empty() || shape.back() != rootShape(read).back())
    return "that kernel does not write its result in the product's own order";
  return nullptr;
}

static const char *obstacleToInnerLoops(Operation *op, const Read &read) {
  if (read.kernel->hasProduct)
    return "a reduction or a window cannot share a kernel with a product";
  if (read.guarded || writesPieces(rootOf(read)))
    return "its loops would stand under a padding, a gather or a piece of that kernel's result";
  if (isa<ReduceOp>(op) && isPlain(read) && starvesGpu(op, read))
    return "too few blocks of the GPU would have work";
  // A reduction may also be hoisted out of the loops along which it is broadcast.
  auto isOwn = [&](const Size &i) { return i == 0 || llvm::is_contained(read.kernel->index, i); };
  bool fits = isPlain(read) && (isa<ReduceOp>(op) ? llvm::all_of(read.index, isOwn)
                                                  : isInOrder(read, shapeOf(op->getResult(0))));
  return fits ? nullptr : "that kernel's loops do not follow the axes of its result";
}

/// Why `op` cannot be computed where it is read, or null.
static const char *obstacleToComputing(Operation *op, const Read &read) {
  if (writesPieces(op))
    return "it writes its result piece by piece";
  if (read.kind >= Read::Strided)
    return kFromMemory;
  if (!hasRoom(read))
    return kFull;
  if (recomputes(read))
    return "that kernel would compute each element several times";
  if (drivesKernel(op))
    return obstacleToDriving(op, read);
  if (hasInnerLoops(op))
    return obstacleToInnerLoops(op, read);
  return scattersBroadcast(op, read)
             ? "behind a reshape, each lane would look up a broadcast operand"
             : nullptr;
}

/// Whether neighbours along the last axis stay neighbours, with no condition between them.
static bool keepsRows(Operation *op) {
  if (isa<GatherOp>(op))
    return false;
  if (rankOf(op->getResult(0)) == 0)
    return true;
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return transpose.getPermutation().back() == rankOf(transpose) - 1;
  if (auto unfold = dyn_cast<UnfoldOp>(op))
    return unfold.getWindow().back() == 1 && unfold.getStrides().back() == 1;
  if (auto slice = dyn_cast<SliceOp>(op))
    return slice.getSteps().back() == 1;
  if (auto pad = dyn_cast<PadOp>(op))
    return pad.getStarts().getSizes().back() == 0 && pad.getSteps().back() == 1 &&
           shapeOf(pad).back() == shapeOf(pad.getInput()).back();
  return true;
}

/// Why the movement `op` cannot be part of the kernel's loads, or null.
static const char *obstacleToMoving(Operation *op, const Read &read) {
  if (read.kind == Read::Dense || (isa<ReshapeOp>(op) && read.kind >= Read::Strided))
    return kFromMemory;
  if (!hasRoom(read))
    return kFull;
  if (read.kind == Read::Matrices)
    return swapsLastAxes(op) ? nullptr : "cuBLAS reads only dense or transposed matrices";
  constexpr const char *kStrides =
      "that kernel reads this operand by strides, which cannot express it";
  if (read.kind == Read::Strided)
    return isa<TransposeOp, SliceOp, BroadcastOp>(op) ? nullptr : kStrides;
  if (read.kind == Read::Rows)
    return isa<TransposeOp, SliceOp>(op) && keepsRows(op) ? nullptr : kStrides;
  if (isa<GatherOp>(op) && isa<ScatterOp>(rootOf(read)))
    return "a scatter works in place only if its kernel does not read the table";
  // Lanes can follow one side of a transpose, so it does not mix with work on the other.
  if (isa<TransposeOp>(op) && !keepsRows(op) &&
      !llvm::all_of(read.kernel->members, [](Operation *member) {
        return isMovement(member) || isa<ConstantOp>(member);
      }))
    return "it moves the last axis, so that kernel's arithmetic would load lane by lane";
  return read.kind == Read::Once || keepsRows(op)
             ? nullptr
             : "it breaks up rows, and that kernel reads each element several times";
}

/// Why the kernel cannot write the value of `op` for the other readers, as one more result; or
/// null.
static const char *obstacleToSharing(Operation *op, const Read &read, Operation *neededBy) {
  Shape shape = shapeOf(op->getResult(0));
  if (shape != rootShape(read) || !isInOrder(read, shape))
    return "others read it too, and that kernel's loops cannot write it for them";
  if (read.kernel->results.size() == kMaxResults)
    return "others read it too, and that kernel has as many results as one may have";
  if (neededBy && !rootOf(read)->isBeforeInBlock(neededBy))
    return "it is needed in memory before that kernel runs";
  return nullptr;
}

/// For a value that no kernel reads as it is.
static Boundary boundaryInMemory(const Demand &demand) {
  if (!demand.behindView && isa_and_nonnull<LoopOp, IfOp>(demand.neededBy))
    return {"no kernel reaches into a loop or a branch", demand.neededBy};
  return demand.behindView;
}

/// One instruction on one tensor, such as `x - mean`, is done again by each reader: they would read
/// as much memory either way, and nobody need write the result.
static bool isCheaperThanMemory(Operation *op, const Demand &demand) {
  if (!isa<AddOp, SubOp, MulOp, NegOp, CompareOp, SelectOp>(op) || demand.neededBy ||
      demand.reads.size() > 4 || mustBeComputedOnce(op))
    return false;
  auto isLarge = [](Value operand) { return !operand.getDefiningOp<BroadcastOp>(); };
  auto large = llvm::filter_to_vector(op->getOperands(), isLarge);
  // Behind a product that has no other reader, the instruction is free.
  return large.size() == 1 && !large.front().hasOneUse() &&
         llvm::all_of(demand.reads,
                      [&](const Read &read) { return !obstacleToComputing(op, read); });
}

void Planner::addRead(Value value, Read read) {
  // The latest to join reads it. A reshape tells less than what reads that.
  if (Operation *member = read.kernel->members.back(); !read.reader || !isa<ReshapeOp>(member))
    read.reader = member;
  SmallVector<Read, 1> &reads = demands[value].reads;
  if (!llvm::is_contained(reads, read))
    reads.push_back(read);
}

void Planner::join(Operation *op, const Read &read) {
  KernelPlan &kernel = *read.kernel;
  if (kernel.members.empty() || kernel.members.back() != op)
    kernel.members.push_back(op);
  kernel.hasProduct |= drivesKernel(op);
  kernel.hasInnerLoops |= hasInnerLoops(op);

  if (isPackedProduct(op)) {
    addRead(op->getOperand(0),
            {&kernel, variables.make(shapeOf(op->getOperand(0))), Read::Strided});
    return addRead(op->getOperand(1), {&kernel, {}, Read::Dense});
  }
  if (isa<ToTilesOp>(op))
    return addRead(op->getOperand(0),
                   {&kernel, variables.make(shapeOf(op->getOperand(0))), Read::Rows});
  if (isa<ArgsortOp, FromTilesOp>(op) || read.kind == Read::Matrices)
    return addRead(op->getOperand(0), {&kernel, {}, Read::Dense});
  Shape inner = variables.make(innerExtents(op));
  for (OpOperand &operand : op->getOpOperands()) {
    Read next = read;
    if (writesPieces(op)) {
      // Each piece has loops of its own, which stand for the root's.
      next.index = variables.make(shapeOf(operand.get()));
      next.guarded = true;
      next.kind =
          isa<ConcatOp>(op) || operand.getOperandNumber() != 1 ? Read::Once : Read::Repeated;
    } else {
      next.index = operandIndex(operand, read.index, inner);
    }
    next.guarded |= isa<PadOp, GatherOp, FoldOp>(op) && operand.getOperandNumber() == 0;
    if (isa<PoolOp, UnfoldOp, ConvOp, SoftmaxOp, NormalizeOp>(op))
      next.kind = Read::Repeated;
    addRead(operand.get(), next);
  }
}

/// Returns false unless cuBLAS makes the value of `op`.
bool Planner::startLibraryCall(Operation *op) {
  std::optional<BiasedProduct> biased = BiasedProduct::of(op);
  Operation *product = biased ? biased->product : op;
  if (!isLibraryProduct(product))
    return false;
  KernelPlan &kernel = kernels.emplace_back();
  kernel.members = kernel.results = {op};
  kernel.hasProduct = true;
  if (biased) {
    kernel.members.append({biased->bias, product});
    addRead(biased->bias.getInput(), {&kernel, {}, Read::Dense});
  }
  // The rows of a batch that shares its right operand are one matrix.
  bool isBatched = rankOf(product->getOperand(0)) == rankOf(product->getOperand(1));
  addRead(product->getOperand(0), {&kernel, {}, isBatched ? Read::Matrices : Read::Dense});
  addRead(product->getOperand(1), {&kernel, {}, Read::Matrices});
  return true;
}

void Planner::startKernel(Operation *op, Boundary boundary) {
  if (startLibraryCall(op)) {
    kernels.back().boundary = boundary;
    return;
  }
  KernelPlan &kernel = kernels.emplace_back();
  kernel.boundary = boundary;
  kernel.results.push_back(op);
  Shape index = variables.make(shapeOf(op->getResult(0)));
  if (!writesPieces(op))
    kernel.index = index;
  join(op, {&kernel, index});
}

/// A movement costs nothing to repeat, so it joins all its readers, or else none.
void Planner::placeMovement(Operation *op, Demand demand) {
  bool isCheap = !isa<GatherOp, PadOp>(op) && keepsRows(op);
  Boundary boundary;
  for (const Read &read : demand.reads) {
    const char *reason = obstacleToMoving(op, read);
    if (!reason && !isCheap && read.kind == Read::Once && recomputes(read))
      reason = "that kernel would look up each element several times";
    if (!reason && !isCheap && demand.reads.size() > 2)
      reason = "it breaks up rows, and is read in more than two ways";
    if (reason)
      boundary = {reason, read.reader};
  }
  bool isView = isa<ReshapeOp, ConstantOp>(op);
  bool isWritten = boundary || demand.neededBy;
  if (!boundary)
    boundary = boundaryInMemory(demand);
  if (!boundary && demand.neededBy && !demand.reads.empty())
    boundary = {"it is needed in memory anyway", demand.reads.front().reader};
  if (!isView && isWritten) {
    startKernel(op, boundary);
    if (!isa<BroadcastOp>(op))
      return;
  }
  // A kernel has the value either as a member or as an input.
  SmallPtrSet<KernelPlan *, 4> needMemory;
  for (const Read &read : demand.reads)
    if (obstacleToMoving(op, read))
      needMemory.insert(read.kernel);
  for (const Read &read : demand.reads) {
    if (needMemory.contains(read.kernel))
      demand.needBy(rootOf(read));
    else
      join(op, read);
  }
  if (isa<ReshapeOp>(op) && demand.neededBy) {
    Demand &source = demands[op->getOperand(0)];
    source.needBy(op);
    source.behindView = boundary;
  }
}

void Planner::place(Operation *op, Demand demand) {
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    if (isa<SplatElementsAttr>(constant.getValue()))
      placeMovement(op, std::move(demand));
    return;
  }
  if (isa<IotaOp, SizesOp>(op) || (isMovement(op) && !writesPieces(op)))
    return placeMovement(op, std::move(demand));
  if (isLibraryProduct(op))
    return startKernel(op, demand.reads.empty()
                               ? boundaryInMemory(demand)
                               : Boundary{"cuBLAS computes it", demand.reads.back().reader});
  if (isa<MatMulOp, ConvTransposeOp, ConvFilterOp, WeightOp, StopGradientOp>(op) ||
      (isa<ConvOp>(op) && !isDepthwise(cast<ConvOp>(op))))
    fail("{0} has no kernel; run the stages before 'fuse' first", op->getName());
  if (demand.reads.empty())
    return startKernel(op, boundaryInMemory(demand));
  if (isCheaperThanMemory(op, demand)) {
    for (const Read &read : demand.reads)
      join(op, read);
    return;
  }

  const Read &first = *llvm::min_element(demand.reads, [](const Read &a, const Read &b) {
    return rootOf(a)->isBeforeInBlock(rootOf(b));
  });
  auto isInFirst = [&](const Read &read) { return read.kernel == first.kernel; };
  bool isShared = demand.reads.size() > 1 || demand.neededBy;
  const char *reason = obstacleToComputing(op, first);
  if (!reason && llvm::count_if(demand.reads, isInFirst) > 1)
    reason = "that kernel reads it at several indices, and would compute it for each";
  if (!reason && isShared)
    reason = obstacleToSharing(op, first, demand.neededBy);
  if (reason)
    return startKernel(op, {reason, first.reader});
  if (isShared)
    first.kernel->results.push_back(op);
  join(op, first);
}

std::deque<KernelPlan> Planner::run(Block &block) {
  for (Operation &op : llvm::reverse(block)) {
    if (!isa<Primitive>(op)) {
      op.walk([&](Operation *user) {
        for (Value operand : user->getOperands())
          if (operand.getParentBlock() == &block)
            demands[operand].needBy(&op);
      });
      continue;
    }
    if (auto found = demands.find(op.getResult(0)); found != demands.end())
      place(&op, std::move(found->second));
  }
  return std::move(kernels);
}

std::deque<KernelPlan> planKernels(Block &block) { return Planner().run(block); }

} // namespace doppio
