#include "ir/Error.h"
#include "ir/Locations.h"
#include "ir/builder/Settings.h"
#include "ir/builder/Training.h"
#include "passes/simplify/DeadCode.h"
#include "passes/training/ChooseWeights.h"
#include "passes/training/Losses.h"
#include "passes/training/Random.h"
#include "passes/training/State.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_ENTRIES
#include "passes/Passes.h.inc"

namespace {
/// What an entry differentiates.
struct Objectives {
  SmallVector<Value> values, seeds;
};
} // namespace

/// Takes the side of each `select` that the mode chooses, so that the other is dead at once.
static void setMode(func::FuncOp entry, bool training) {
  entry.walk([&](IsTrainingOp op) {
    op.replaceAllUsesWith(Builder(op).scalar(training ? 1.0 : 0.0, Element::Bool).value());
  });
  entry.walk([](AndOp op) {
    for (Value operand : op->getOperands())
      if (splatOf(operand) == 0)
        op.replaceAllUsesWith(operand);
  });
  entry.walk([](SelectOp op) {
    if (std::optional<double> condition = splatOf(op.getCondition()))
      op.replaceAllUsesWith(*condition != 0 ? op.getOnTrue() : op.getOnFalse());
  });
}

template <typename... Ops>
static void eraseAll(func::FuncOp entry) {
  entry.walk([](Operation *op) {
    if (isa<Ops...>(op))
      op->erase();
  });
}

static Tensor labelled(Signature &signature, func::FuncOp entry, StringRef name, bool wrt) {
  for (LabelOp label : entry.getOps<LabelOp>()) {
    if (label.getName() != name || label.getWrt() != wrt)
      continue;
    if (!isFloat(elementOf(label.getValue())))
      fail("'{0}' is {1}, but only floats have gradients", name, specOf(label.getValue()));
    return signature.builder.wrap(label.getValue());
  }
  fail("the model has no value named '{0}' to differentiate{1}", name,
       wrt ? " with respect to" : "");
}

static Objectives addObjectives(Signature &signature, func::FuncOp entry,
                                const EntriesOptions &options) {
  Objectives objectives;
  Signature::Results losses;
  auto addLossResult = [&](StringRef name, const Tensor &loss) {
    losses.emplace_back(name.str(), loss.value());
    objectives.values.push_back(loss.value());
    objectives.seeds.push_back(signature.builder.full(loss.shape(), 1, loss.element()).value());
  };
  if (!options.lossFunction.empty()) {
    signature.builder.setLocation(nodeLocation(entry.getContext(), "loss", options.lossFunction));
    addLossResult("loss", addLoss(signature, options.lossFunction));
    signature.builder.setLocation(entry.getLoc());
  }
  for (const std::string &name : options.losses)
    addLossResult(name, labelled(signature, entry, name, /*wrt=*/false));
  signature.addResults(losses, /*first=*/options.trains);
  for (const std::string &name : options.seeded) {
    Tensor y = labelled(signature, entry, name, /*wrt=*/false);
    objectives.values.push_back(y.value());
    objectives.seeds.push_back(signature.addInput(name + "_grad", y.spec()).value());
  }
  return objectives;
}

/// Makes a state of each weight of `entry` that has the name of one of `chosen`.
static void makeState(func::FuncOp entry, const llvm::StringSet<> &chosen) {
  States states(entry);
  entry.walk([&](WeightOp weight) {
    if (!chosen.contains(weight.getName()))
      return;
    if (weight->hasAttr(kFixedAttribute))
      fail("the weight '{0}' decides a size, a branch or a setting when compiling, so it cannot be "
           "trained; leave it out with --freeze",
           weight.getName());
    Builder builder(weight);
    weight.replaceAllUsesWith(states.read(builder, weight.getName(), weight.getValue()).value());
  });
}

static void report(func::FuncOp entry, ArrayRef<WeightOp> weights) {
  constexpr size_t kNamed = 8;
  Size numbers = 0;
  SmallVector<std::string> names;
  for (WeightOp weight : weights) {
    numbers += product(shapeOf(weight));
    if (names.size() < kNamed)
      names.push_back("'" + weight.getName().str() + "'");
  }
  emitRemark(entry.getLoc()) << llvm::formatv(
                                    "training {0} weights with {1} numbers: {2}{3}", weights.size(),
                                    numbers, llvm::join(names, ", "),
                                    weights.size() > kNamed ? ", ... (the header lists all)" : "")
                                    .str();
}

/// Returns the names of the weights that have become state.
static llvm::StringSet<> differentiate(func::FuncOp entry, const EntriesOptions &options) {
  Signature signature(entry);
  Builder &builder = signature.builder;
  Objectives objectives = addObjectives(signature, entry, options);
  SmallVector<std::string> returned(options.variables);
  Tensors xs = llvm::map_to_vector<2>(
      returned, [&](StringRef name) { return labelled(signature, entry, name, /*wrt=*/true); });
  SmallVector<WeightOp> weights;
  if (options.trains || xs.empty())
    weights = chooseWeights(entry, objectives.values, options);
  for (WeightOp weight : weights) {
    // The variable keeps constants from folding through a weight that stays one.
    Builder after(weight->getNextNode());
    Value own = variable(after.wrap(weight)).value();
    weight.getResult().replaceAllUsesExcept(own, own.getDefiningOp());
    llvm::replace(objectives.values, Value(weight), own);
    xs.push_back(builder.wrap(own));
    if (!options.trains)
      returned.push_back(weight.getName().str());
  }
  Tensors gradients =
      gradient(builder.wrapAll(objectives.values), builder.wrapAll(objectives.seeds), xs);
  Signature::Results results;
  for (auto [name, dx] : llvm::zip(returned, gradients))
    results.emplace_back(name + "_grad", dx.value());
  signature.addResults(results);
  if (!options.trains)
    return {};

  report(entry, weights);
  llvm::StringSet<> changing;
  for (WeightOp weight : weights)
    changing.insert(weight.getName());
  SmallVector<RunningOp> statistics;
  entry.walk([&](RunningOp running) { statistics.push_back(running); });
  for (RunningOp running : statistics)
    if (running->getParentOp() != entry)
      fail("{0}",
           withNode(running.getLoc(), "statistics cannot be updated inside a loop or a branch"));
  for (RunningOp running : statistics)
    if (auto weight = running.getStatistic().getDefiningOp<WeightOp>();
        weight && !changing.insert(weight.getName()).second)
      fail("two nodes update the statistic '{0}'", weight.getName());
  makeState(entry, changing);
  for (RunningOp running : statistics)
    if (running.getStatistic().getDefiningOp<ReadOp>())
      writeState(builder.wrap(running.getStatistic()), builder.wrap(running.getNext()));
  for (auto [x, dx] : llvm::drop_begin(llvm::zip(xs, gradients), returned.size())) {
    auto read = x.value().getDefiningOp()->getOperand(0).getDefiningOp<ReadOp>();
    OptimizeOp::create(builder.opBuilder(), read.getLoc(), read.getState(), dx.value());
  }
  return changing;
}

static void finish(func::FuncOp entry, const EntriesOptions &options) {
  eraseAll<LabelOp, RunningOp>(entry);
  eliminateDeadCode(entry);
  expandRandom(entry, options.seed);
  entry.walk([](WeightOp weight) {
    OpBuilder builder(weight);
    weight.replaceAllUsesWith(
        ConstantOp::create(builder, weight.getLoc(), weight.getType(), weight.getValue())
            .getResult());
    weight.erase();
  });
}

static void setOutEntries(func::FuncOp run, const EntriesOptions &options) {
  bool differentiates =
      !options.losses.empty() || !options.seeded.empty() || !options.lossFunction.empty();
  SmallVector<WeightOp> nested;
  run.walk([&](WeightOp weight) {
    if (weight->getParentOp() != run)
      nested.push_back(weight);
  });
  for (WeightOp weight : llvm::reverse(nested))
    weight->moveBefore(&run.front().front());
  if (!options.trains) {
    setMode(run, /*training=*/true);
    if (differentiates)
      differentiate(run, options);
    return finish(run, options);
  }
  if (!differentiates)
    fail("there is no loss to train on");
  func::FuncOp train = run.clone();
  train.setName("train");
  OpBuilder(run).insert(train);
  setMode(train, /*training=*/true);
  setMode(run, /*training=*/false);
  makeState(run, differentiate(train, options));
  finish(train, options);

  // Inference needs no labels, unless the loss is all that there is to return.
  Signature signature(run);
  for (const std::string &name : options.losses)
    if (signature.visibleResults().size() > 1)
      signature.removeResult(name);
  finish(run, options);
  dropUnusedInputs(run);
}

namespace {
struct Entries : impl::EntriesBase<Entries> {
  using EntriesBase::EntriesBase;
  void runOnOperation() override {
    auto list = [](const auto &option) { return llvm::to_vector_of<std::string>(option); };
    EntriesOptions options{list(losses), lossFunction, list(seeded), list(variables),
                           trains,       list(train),  list(freeze), seed};
    if (failed(forEachEntry(getOperation(),
                            [&](func::FuncOp entry) { setOutEntries(entry, options); })))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
