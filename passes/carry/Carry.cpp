// Moves each carried input and result to the end of every entry, as ir/Carry.h describes.
//
// A tensor that is appended to is stored with its growing axis first. Its old elements are then the
// first bytes of the result, and the stage `buffers` leaves them where they are.

#include "ir/Carry.h"

#include "ir/Error.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/carry/Append.h"
#include "passes/carry/Pairs.h"
#include "passes/simplify/DeadCode.h"
#include "passes/training/Signature.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_CARRY
#include "passes/Passes.h.inc"

namespace {

/// One pair in one entry.
class Link {
public:
  Link(func::FuncOp entry, const SizeFacts &facts, const CarryPair &pair)
      : entry(entry), facts(facts), pair(pair), input(findInput(entry, pair.input)),
        result(findResult(entry, pair.result)) {}

  /// Throws unless the result can be the next call's input.
  void checkTypes() const;
  std::optional<Append> append() const { return findAppend(input, next(), facts); }
  bool grows() const;
  /// Adds the carried argument and result, and erases the input.
  void store(int64_t outerAxis);

private:
  /// An entry that lacks the result leaves the tensor as it is.
  Value next() const { return result ? result->get() : Value(input); }
  TensorSpec fittedType(Builder &builder) const;
  BlockArgument addArgument(int64_t outerAxis);
  void replaceInput(Value stored, int64_t outerAxis);

  func::FuncOp entry;
  const SizeFacts &facts;
  const CarryPair &pair;
  BlockArgument input;
  OpOperand *result;
};

} // namespace

static TensorSpec shown(TensorSpec spec) {
  llvm::transform(spec.shape, spec.shape.begin(), withoutTwins);
  return spec;
}

void Link::checkTypes() const {
  TensorSpec before = specOf(input), after = specOf(next());
  auto refuse = [&](StringRef advice) {
    fail("--carry: the result '{0}' is {1}, which does not fit the input '{2}', {3}{4}",
         pair.result, shown(after), pair.input, shown(before), advice);
  };
  if (before.element != after.element || before.rank() != after.rank())
    refuse("");
  for (auto [size, nextSize] : llvm::zip(before.shape, facts.normal(next())))
    if (size.isStatic() && nextSize != size &&
        (nextSize.isStatic() ||
         (nextSize.constantTerm() >= size.value() && provablyNonNegative(nextSize - size))))
      refuse("; give a size that changes a name, with --input");
}

bool Link::grows() const {
  return llvm::any_of(llvm::zip(facts.normal(input), facts.normal(next())), [](auto sizes) {
    auto [size, nextSize] = sizes;
    return size != nextSize && provablyNonNegative(nextSize - size);
  });
}

/// The result's type, with the input's fixed sizes, which each call then checks that it has.
TensorSpec Link::fittedType(Builder &builder) const {
  TensorSpec spec = specOf(next());
  std::string message = llvm::formatv("the result '{0}' is {1}, but is carried to '{2}', {3}",
                                      pair.result, shown(spec), pair.input, shown(specOf(input)));
  for (auto [size, nextSize] : llvm::zip(shapeOf(input), spec.shape))
    if (size.isStatic()) {
      builder.require(Predicate::Eq, nextSize, size, message);
      nextSize = size;
    }
  return spec;
}

BlockArgument Link::addArgument(int64_t outerAxis) {
  mlir::Builder attributes(entry.getContext());
  Shape first;
  for (auto [size, nextSize] : llvm::zip(shapeOf(input), shapeOf(next())))
    first.push_back(facts.firstSize(size, nextSize));
  std::ignore = entry.insertArgument(
      entry.getNumArguments(), toStoredOrder(specOf(input), outerAxis).toType(entry.getContext()),
      attributes.getDictionaryAttr(
          {{kNameAttribute, attributes.getStringAttr(pair.input)},
           {kCarriedAttribute, attributes.getI64IntegerAttr(outerAxis)},
           {kFirstSizesAttribute, SizesAttr::get(entry.getContext(), first)}}),
      input.getLoc());
  return entry.getArguments().back();
}

void Link::replaceInput(Value stored, int64_t outerAxis) {
  Builder builder(&entry.front().front());
  builder.setLocation(input.getLoc());
  auto inModelOrder = [&](Value like) {
    Tensor x = retyped(builder.wrap(stored), toStoredOrder(specOf(like), outerAxis).shape);
    return (outerAxis ? moveAxis(x, 0, outerAxis) : x).value();
  };
  // A kernel reads through a transpose by its strides, but not through a reshape behind it.
  for (Operation *user : llvm::to_vector(input.getUsers()))
    if (isa<ReshapeOp>(user) && facts.normal(user->getResult(0)) == facts.normal(input))
      user->getResult(0).replaceAllUsesWith(inModelOrder(user->getResult(0)));
  input.replaceAllUsesWith(inModelOrder(input));
  std::ignore = entry.eraseArgument(input.getArgNumber());
}

void Link::store(int64_t outerAxis) {
  Operation *end = entry.front().getTerminator();
  Builder builder(end);
  TensorSpec type = toStoredOrder(fittedType(builder), outerAxis);
  BlockArgument stored = addArgument(outerAxis);
  Tensor value = builder.wrap(next());
  if (std::optional<Append> found = append(); found && found->inputAxis() == outerAxis)
    value = builder.wrap(appendInStoredOrder(*found, stored));
  else if (outerAxis)
    value = moveAxis(value, outerAxis, 0);
  value = retyped(value, type.shape);

  OpBuilder &ops = builder.opBuilder();
  std::ignore = entry.insertResult(entry.getNumResults(), value.value().getType(),
                                   ops.getDictionaryAttr({{kCarriedAttribute, ops.getUnitAttr()}}));
  end->insertOperands(end->getNumOperands(), value.value());
  replaceInput(stored, outerAxis);
}

/// `run` has lost the inputs that only `train` reads.
static void addMissingInput(ArrayRef<func::FuncOp> entries, StringRef name) {
  func::FuncOp source =
      *llvm::find_if(entries, [&](func::FuncOp entry) { return bool(findInput(entry, name)); });
  BlockArgument input = findInput(source, name);
  for (func::FuncOp entry : entries)
    if (!findInput(entry, name))
      std::ignore =
          entry.insertArgument(entry.getNumArguments(), input.getType(),
                               source.getArgAttrDict(input.getArgNumber()), input.getLoc());
}

/// All entries share the memory, so the first that appends chooses the layout.
static int64_t chooseOuterAxis(ArrayRef<Link> links, const CarryPair &pair, Location location) {
  for (const Link &link : links)
    if (std::optional<Append> append = link.append())
      return append->inputAxis();
  if (llvm::any_of(links, [](const Link &link) { return link.grows(); }))
    emitRemark(location) << "'" << pair.result << "' is not a concatenation that starts with '"
                         << pair.input << "', so each call writes all of it";
  return 0;
}

static void carry(ModuleOp module, ArrayRef<func::FuncOp> entries, ArrayRef<CarryPair> pairs) {
  llvm::StringSet<> inputs;
  for (const CarryPair &pair : pairs) {
    addMissingInput(entries, pair.input);
    inputs.insert(pair.input);
  }
  std::vector<SizeFacts> facts;
  facts.reserve(entries.size());
  for (func::FuncOp entry : entries)
    facts.emplace_back(entry, inputs);

  for (const CarryPair &pair : pairs) {
    SmallVector<Link, 2> links;
    for (auto [entry, entryFacts] : llvm::zip(entries, facts))
      links.emplace_back(entry, entryFacts, pair).checkTypes();
    int64_t outerAxis = chooseOuterAxis(links, pair, module.getLoc());
    for (Link &link : links)
      link.store(outerAxis);
  }
  for (func::FuncOp entry : entries) {
    for (const CarryPair &pair : pairs)
      Signature(entry).removeResult(pair.result);
    eliminateDeadCode(entry);
  }
}

namespace {
struct Carry : impl::CarryBase<Carry> {
  using CarryBase::CarryBase;
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<func::FuncOp> entries;
    if (failed(forEachEntry(module, [&](func::FuncOp entry) { entries.push_back(entry); })))
      return signalPassFailure();
    try {
      auto texts = llvm::to_vector_of<std::string>(pairs);
      if (!texts.empty())
        carry(module, entries, resolvePairs(module, texts));
    } catch (const ModelError &error) {
      emitError(module.getLoc(), error.what());
      signalPassFailure();
    }
  }
};
} // namespace
} // namespace doppio
