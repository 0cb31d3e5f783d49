#include "frontend/onnx/ops/ControlFlow.h"
#include "frontend/onnx/ops/Stacker.h"

namespace doppio::frontend::onnx {

namespace {

/// What the body gives, in ONNX's order.
struct Turn {
  Tensor goesOn;
  llvm::SmallVector<Value, 0> carried;
  /// With a new first axis.
  Tensors scanned;
};

/// A loop becomes the first of these that can express it: a counted loop, a conditional one, and
/// a copy of the body for each turn.
class LoopImporter {
public:
  explicit LoopImporter(Node &node);
  Results run();

private:
  Turn importBody(const Size &number, llvm::ArrayRef<Value> carried);
  LoopValues buildTurn(const Size &number, llvm::ArrayRef<Tensor> state);
  LoopValues build();
  Results collect(const LoopValues &done);
  std::optional<Results> unroll();

  Node &node;
  Builder &builder;
  LoopForm form;
  Tensor starts;
  llvm::SmallVector<Value, 0> initial;

  // These describe the loop that was built last.
  Tensors initialState;
  Stacker stacker;
  /// For each carried value, whether it is a sequence that the body appends to.
  llvm::SmallVector<bool> grows;
  bool mayStop = false;
};

} // namespace

static constexpr int64_t kMaxUnrolled = 256;

LoopImporter::LoopImporter(Node &node) : node(node), builder(node.builder()) {
  if (Tensor count = node.optionalScalar(0, "trip count")) {
    std::optional<Shape> known = tryEvaluateSizes(count);
    form.count = bindSize(known ? builder.scalar(known->front()) : count);
  }
  starts = node.optionalScalar(1, "condition");
  if (!starts)
    starts = builder.scalar(1.0, Element::Bool);
  for (int i = 2; i < node.numInputs(); ++i)
    initial.push_back(node.value(i) ? node.value(i) : node.input(i));
}

Turn LoopImporter::importBody(const Size &number, llvm::ArrayRef<Value> carried) {
  llvm::SmallVector<Value, 0> arguments;
  // These two have the rank that the body declares, as in ONNX Runtime.
  for (const Tensor &x : {builder.scalar(number), builder.scalar(1.0, Element::Bool)})
    arguments.push_back(
        node.takesVector("body", static_cast<int>(arguments.size())) ? unsqueeze(x, 0) : x);
  llvm::append_range(arguments, carried);
  Results results = node.importGraph("body", arguments);
  if (results.size() <= carried.size())
    fail("its body must give a condition and {0} carried values, but has {1} outputs",
         carried.size(), results.size());
  llvm::ArrayRef<Value> rest = results;
  Turn turn{reshape(rest.consume_front().tensor("the condition"), {})};
  llvm::append_range(turn.carried, rest.take_front(carried.size()));
  for (const Value &value : rest.drop_front(carried.size()))
    turn.scanned.push_back(unsqueeze(value.tensor("a scan output"), 0));
  return turn;
}

LoopValues LoopImporter::buildTurn(const Size &number, llvm::ArrayRef<Tensor> state) {
  llvm::ArrayRef<Tensor> rest = state.drop_front(form.conditional);
  llvm::SmallVector<Value, 0> carried;
  for (const Value &first : initial)
    carried.push_back(first.asTensor()     ? Value(rest.consume_front())
                      : first.asSequence() ? Value(Sequence{.earlier = &first})
                                           : first);
  Turn turn = importBody(number, carried);
  mayStop = knownTruth(turn.goesOn) != true;

  LoopValues next;
  if (form.conditional)
    next.carried.push_back(turn.goesOn);
  Tensors collected;
  grows.clear();
  for (auto [first, value] : llvm::zip(initial, turn.carried)) {
    const Sequence *sequence = value.asSequence();
    grows.push_back(sequence && !sequence->runs.empty());
    if (first.asTensor())
      next.carried.push_back(value.tensor("the next value of a tensor that the loop carries"));
    else if (first.asNarrow())
      fail("a loop cannot carry integers of fewer than 8 bits");
    else if (first.isNothing() != value.isNothing())
      fail("an optional value that the loop carries must stay empty");
    else if (first.asSequence() && (!sequence || sequence->earlier != &first))
      fail("a sequence that the loop carries can only be appended to");
    else if (grows.back())
      collected.push_back(concat(sequence->runs, 0));
  }
  collected.append(turn.scanned);
  next.appended = stacker.append(collected, number, initialState, state);
  return next;
}

LoopValues LoopImporter::build() {
  initialState.clear();
  if (form.conditional)
    initialState.push_back(starts);
  for (const Value &value : initial)
    if (value.asTensor())
      initialState.push_back(*value.asTensor());
  return loop(builder, form, initialState, [&](const Size &number, llvm::ArrayRef<Tensor> state) {
    return buildTurn(number, state);
  });
}

Results LoopImporter::collect(const LoopValues &done) {
  Tensors joined = stacker.finish(done.appended);
  llvm::ArrayRef<Tensor> state = llvm::ArrayRef(done.carried).drop_front(form.conditional);
  llvm::ArrayRef<Tensor> collected = joined;
  Results results;
  for (auto [first, isLonger] : llvm::zip(initial, grows)) {
    if (isLonger) {
      Sequence longer = *first.asSequence();
      longer.runs.push_back(collected.consume_front());
      results.push_back(longer);
    } else {
      results.push_back(first.asTensor() ? Value(state.consume_front()) : first);
    }
  }
  llvm::append_range(results, collected);
  return results;
}

/// Here the carried values may change in any way. It takes turns that are few, and known.
std::optional<Results> LoopImporter::unroll() {
  if (!form.count.isStatic() || form.count.value() > kMaxUnrolled || form.count == 0 ||
      knownTruth(starts) != true)
    return std::nullopt;
  Turn turn{starts, initial, {}};
  llvm::SmallVector<Tensors, 0> scanned;
  for (int64_t number = 0; number < form.count.value(); ++number) {
    std::optional<bool> goesOn = knownTruth(turn.goesOn);
    if (!goesOn)
      return std::nullopt;
    if (!*goesOn)
      break;
    turn = importBody(number, turn.carried);
    scanned.resize(turn.scanned.size());
    for (auto [all, value] : llvm::zip(scanned, turn.scanned))
      all.push_back(value);
  }
  Results results;
  llvm::append_range(results, turn.carried);
  for (const Tensors &all : scanned)
    results.push_back(concat(all, 0));
  return results;
}

Results LoopImporter::run() {
  // An attempt, finished or not, leaves one operation at the end of the block.
  mlir::Block &block = *builder.opBuilder().getBlock();
  mlir::Operation *before = builder.scalar(0.0, Element::Bool).value().getDefiningOp();
  auto discard = [&] {
    if (&block.back() != before)
      block.back().erase();
  };
  LoopValues done;
  try {
    form.conditional = knownTruth(starts) != true;
    done = build();
    if (mayStop && !form.conditional) {
      discard();
      form.conditional = true;
      done = build();
    }
  } catch (const ModelError &) {
    discard();
    if (std::optional<Results> results = unroll())
      return *results;
    throw;
  }
  if (!form.conditional && !node.value(0, "trip count"))
    fail("it never ends: it has no trip count, and its condition is always true");
  return collect(done);
}

Results importLoop(Node &node) { return LoopImporter(node).run(); }

} // namespace doppio::frontend::onnx
