#include "ir/Ops.h"
#include "tools/driver/draw/Captions.h"
#include "tools/driver/draw/Graph.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace doppio::driver::draw {
namespace {

/// A value that is moved together from more weights than this gets a box.
constexpr size_t kMaxMentions = 4;

/// How the picture shows a value to its readers: by an edge from a box, or else in their own text.
struct Origin {
  std::optional<unsigned> box;
  unsigned tensor = 0;
  Value value;
  std::string literal;
  SmallVector<Mention, 1> mentions;
};

class Reader {
public:
  Graph read(func::FuncOp entry) {
    Cluster whole{Cluster::Entry, Phase::Forward, 0, {entry.getName().str()}};
    if (auto arena = entry->getAttrOfType<net::SizesAttr>(net::kArenaAttribute))
      for (const Size &bytes : arena.getSizes())
        whole.title.push_back(llvm::formatv("arena of {0} bytes", bytes));
    graph.clusters.push_back(std::move(whole));
    if (entry.isExternal())
      return std::move(graph);
    symbolTable = entry->getParentOp();
    isFused = entry.walk([](net::KernelOp) { return WalkResult::interrupt(); }).wasInterrupted();
    findDead(entry.front());

    auto nameIn = [](StringAttr name) { return name ? name.str() : ""; };
    for (BlockArgument input : entry.getArguments()) {
      auto name = entry.getArgAttrOfType<StringAttr>(input.getArgNumber(), net::kNameAttribute);
      define(input, addPort(nameIn(name), input, Phase::Forward));
    }
    for (auto [number, result] : llvm::enumerate(readBlock(entry.front()))) {
      auto name = entry.getResultAttrOfType<StringAttr>(number, net::kNameAttribute);
      std::optional<unsigned> maker = origins[result].box;
      Phase phase = maker ? graph.boxes[*maker].phase : Phase::Forward;
      // The caller sees this type, whatever view leads to it.
      origins[result].value = result;
      connect(result, addPort(nameIn(name), result, phase), " = ");
    }
    return std::move(graph);
  }

private:
  /// The importers leave much that nothing reads, such as the operands of shape arithmetic.
  void findDead(Block &block) {
    for (Operation &op : llvm::reverse(block)) {
      if (llvm::all_of(op.getUsers(), [&](Operation *user) { return dead.contains(user); }) &&
          wouldOpBeTriviallyDead(&op)) {
        op.walk([&](Operation *inner) { dead.insert(inner); });
        continue;
      }
      for (Region &region : op.getRegions())
        findDead(region.front());
    }
  }

  /// Returns what the block yields.
  ValueRange readBlock(Block &block) {
    for (Operation &op : block.without_terminator())
      if (!dead.contains(&op))
        readOperation(&op);
    return block.getTerminator()->getOperands();
  }

  void readOperation(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<net::LabelOp, net::RequireOp>([](auto) {})
        .Case([&](net::KernelOp kernel) { readKernel(kernel); })
        .Case([&](net::LoopOp loop) { readLoop(loop); })
        .Case([&](net::IfOp) { readRegions(op, {"then", "else"}); })
        .Case([&](net::CustomGradientOp) { readRegions(op, {"gradient"}); })
        .Case([&](net::WeightOp weight) { mention(weight, Mention::Reads, weight.getName()); })
        .Case([&](net::ReadOp read) { mention(read, Mention::Reads, stateName(read)); })
        .Case([&](net::WriteOp write) { addEffect(op, Mention::Writes, stateName(write)); })
        .Case([&](net::OptimizeOp step) { addEffect(op, Mention::Optimizes, stateName(step)); })
        .Default([&](Operation *) {
          if (isFused && isa<net::CheckOp>(op))
            addEffect(op, Mention::Checks, "");
          else if (std::optional<std::string> literal = literalOf(op))
            origins[op->getResult(0)].literal = *literal;
          else if (isa<net::ConstantOp>(op))
            mention(op->getResult(0), Mention::Constant, "constant");
          else if (isPassedThrough(op))
            alias(op->getResult(0), op->getOperand(0));
          else if (!foldMovement(op))
            addOperation(op);
        });
  }

  StringRef stateName(auto op) {
    return symbols.lookupSymbolIn<net::StateOp>(symbolTable, op.getStateAttr()).getName();
  }

  bool isInKernel() const { return graph.clusters[cluster].kind == Cluster::Kernel; }

  /// Broadcasts and views cost nothing, unless a kernel writes them out.
  bool isPassedThrough(Operation *op) const {
    if (isInKernel() && llvm::any_of(op->getUsers(), llvm::IsaPred<net::YieldOp>))
      return false;
    return isa<net::BroadcastOp, net::VariableOp>(op) || (isFused && isa<net::ReshapeOp>(op));
  }

  /// A weight that is only transposed or cut is still that weight. In a kernel, this is real work.
  bool foldMovement(Operation *op) {
    if (!net::isMovement(op) || isInKernel())
      return false;
    Origin folded;
    for (Value operand : op->getOperands()) {
      const Origin &origin = origins[operand];
      if (origin.box)
        return false;
      if (folded.literal.empty())
        folded.literal = origin.literal;
      for (const Mention &mention : origin.mentions)
        if (!llvm::is_contained(folded.mentions, mention))
          folded.mentions.push_back(mention);
      if (folded.mentions.size() > kMaxMentions)
        return false;
    }
    if (!folded.mentions.empty())
      folded.literal.clear();
    else if (op->getNumOperands() > 1)
      return false;
    origins[op->getResult(0)] = std::move(folded);
    return true;
  }

  unsigned addOperation(Operation *op) {
    bool isSingle = op->getNumRegions() || isa<net::SplitOp, net::SumOp, net::GradOp, net::CallOp,
                                               net::AllReduceOp, net::WriteOp, net::OptimizeOp>(op);
    Step step{.caption = captionOf(op), .detail = detailOf(op), .nodes = nodesOf(op->getLoc())};
    step.isAnchor = !net::isElementwise(op) && !net::isMovement(op) &&
                    !isa<net::CheckOp, net::BindOp, net::RunningOp>(op);
    unsigned box = addBox(isSingle ? Box::Single : Box::Work, phaseOf(op->getLoc()), step);
    for (Value operand : op->getOperands())
      connect(operand, box, step.isAnchor ? " with " : " ");
    // `sub 1` is x - 1, so 1 - x must look different.
    if (isa<net::SubOp, net::DivOp, net::RemOp, net::PowOp, net::ShlOp, net::ShrOp, net::CompareOp>(
            op) &&
        !origins[op->getOperand(0)].literal.empty() && origins[op->getOperand(1)].literal.empty())
      stepOf(box).caption += " _";
    for (Value result : op->getResults())
      define(result, box);
    return box;
  }

  /// The box that makes a value tells what becomes of it, unless it lies in another loop or branch.
  void addEffect(Operation *op, Mention::Kind kind, StringRef state) {
    Value value = op->getOperand(0);
    std::optional<unsigned> box = origins[value].box;
    if (!box || graph.boxes[*box].kind == Box::Port || regionOf(*box) != cluster)
      box = addOperation(op);
    stepOf(*box).mentions.push_back({kind, state.str(), specOf(value).str()});
  }

  void readKernel(net::KernelOp kernel) {
    for (auto [argument, input] : llvm::zip(kernel.getBody()->getArguments(), kernel.getInputs()))
      alias(argument, input);
    open(Cluster::Kernel, kernel, {"kernel"});
    for (auto [result, value] : llvm::zip(kernel.getResults(), readBlock(*kernel.getBody())))
      define(result, boxInside(value, kernel));
    close();
  }

  /// A result leaves from the box that yields it, so that no box gathers all of a loop's edges.
  void readLoop(net::LoopOp loop) {
    open(Cluster::Region, loop, {captionOf(loop)});
    if (SmallVector<SourceNode> nodes = nodesOf(loop.getLoc()); !nodes.empty())
      graph.clusters[cluster].title.push_back(nodes.front().name.str());
    SmallVector<unsigned> carried;
    for (auto [argument, initial] : llvm::zip(loop.getBody()->getArguments(), loop.getInitial())) {
      carried.push_back(
          addPort("carried " + std::to_string(carried.size()), argument, phaseOf(loop.getLoc())));
      connect(initial, carried.back(), " starts at ");
      define(argument, carried.back());
    }
    for (auto [result, value] : llvm::zip(loop.getResults(), readBlock(*loop.getBody()))) {
      unsigned box = boxInside(value, loop);
      define(result, box);
      if (result.getResultNumber() < carried.size())
        addEdge(origins[result], carried[result.getResultNumber()]).isBack = true;
    }
    close();
  }

  /// Each region is a cluster, whose values meet in a box for the operation.
  void readRegions(Operation *op, ArrayRef<StringRef> names) {
    open(Cluster::Region, op, {captionOf(op)});
    std::vector<Origin> yielded;
    for (auto [region, name] : llvm::zip(op->getRegions(), names)) {
      open(Cluster::Region, op, {name.str()});
      for (BlockArgument argument : region.getArguments())
        define(argument, addPort("argument " + std::to_string(argument.getArgNumber()), argument,
                                 phaseOf(op->getLoc())));
      for (Value value : readBlock(region.front()))
        yielded.push_back({boxInside(value, op), ++lastTensor, value});
      close();
    }
    unsigned box = addOperation(op);
    for (const Origin &origin : yielded)
      addEdge(origin, box);
    close();
  }

  /// A box of the open cluster that gives `value`, which `owner`'s region yields.
  unsigned boxInside(Value value, Operation *owner) {
    std::optional<unsigned> box = origins[value].box;
    // Clusters are numbered as they open, so those within this one are all that follow it.
    if (box && graph.boxes[*box].cluster >= cluster)
      return *box;
    box = addBox(Box::Work, phaseOf(owner->getLoc()), {.caption = "yield"});
    connect(value, *box);
    return *box;
  }

  void open(Cluster::Kind kind, Operation *op, SmallVector<std::string, 2> title) {
    graph.clusters.push_back(
        {kind, phaseOf(op->getLoc()), cluster, std::move(title), placesOf(op)});
    cluster = graph.clusters.size() - 1;
  }
  void close() { cluster = graph.clusters[cluster].parent; }

  /// The cluster of a box, or the one around its kernel.
  unsigned regionOf(unsigned box) const {
    unsigned own = graph.boxes[box].cluster;
    return graph.clusters[own].kind == Cluster::Kernel ? graph.clusters[own].parent : own;
  }

  unsigned addBox(Box::Kind kind, Phase phase, Step step) {
    step.order = graph.boxes.size();
    graph.boxes.push_back({kind, phase, cluster, {std::move(step)}});
    return graph.boxes.size() - 1;
  }

  unsigned addPort(const std::string &name, Value value, Phase phase) {
    return addBox(Box::Port, phase, {.caption = name, .detail = name + ": " + specOf(value).str()});
  }

  Step &stepOf(unsigned box) { return graph.boxes[box].steps.front(); }

  Edge &addEdge(const Origin &origin, unsigned to) {
    TensorSpec spec = specOf(origin.value);
    return graph.edges.emplace_back(
        Edge{*origin.box, to, origin.tensor, spec.str(), spec.rank() == 0});
  }

  /// Shows that `box` reads `value`. A literal follows the caption, behind `joint`.
  void connect(Value value, unsigned box, StringRef joint = " ") {
    const Origin &origin = origins[value];
    if (origin.box)
      addEdge(origin, box);
    else if (!origin.literal.empty())
      stepOf(box).caption += joint.str() + origin.literal;
    llvm::append_range(stepOf(box).mentions, origin.mentions);
  }

  void define(Value value, unsigned box) { origins[value] = {box, ++lastTensor, value}; }

  void alias(Value value, Value other) {
    // A copy, since adding to the map moves its entries.
    Origin origin = origins[other];
    origins[value] = std::move(origin);
  }

  void mention(Value value, Mention::Kind kind, StringRef name) {
    origins[value].mentions = {{kind, name.str(), specOf(value).str()}};
  }

  Graph graph;
  unsigned cluster = 0, lastTensor = 0;
  DenseMap<Value, Origin> origins;
  DenseSet<Operation *> dead;
  SymbolTableCollection symbols;
  Operation *symbolTable = nullptr;
  bool isFused = false;
};

} // namespace

Graph readGraph(func::FuncOp entry) { return Reader().read(entry); }

} // namespace doppio::driver::draw
