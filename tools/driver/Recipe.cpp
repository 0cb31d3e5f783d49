#include "tools/driver/Recipe.h"

#include "ir/Denormals.h"
#include "ir/Error.h"

using namespace mlir;

namespace doppio::driver {

static constexpr llvm::StringLiteral kStageAttribute = "net.stage";
/// A dictionary, by the names of the flags. What it lacks has its default.
static constexpr llvm::StringLiteral kOptionsAttribute = "net.options";
static constexpr std::array<llvm::StringLiteral, 3> kSavings = {"all", "states", "checkpoints"};

using Texts = SmallVector<std::string>;

/// Calls `visit` with each option's flag, the last stage that reads it, and its value.
static void forEachOption(StageOptions &options, auto visit) {
  visit("loss", "entries", options.entries.losses);
  visit("loss-fn", "entries", options.entries.lossFunction);
  visit("grad-of", "entries", options.entries.seeded);
  visit("wrt", "entries", options.entries.variables);
  visit("train", "entries", options.entries.train);
  visit("freeze", "entries", options.entries.freeze);
  visit("seed", "entries", options.entries.seed);
  visit("carry", "entries", options.carry.pairs);
  visit("save", "hoist", options.saving);
  visit("optimizer", "update", options.update.optimizer);
  visit("lr", "update", options.update.rate);
  visit("momentum", "update", options.update.momentum);
  visit("beta1", "update", options.update.beta1);
  visit("beta2", "update", options.update.beta2);
  visit("epsilon", "update", options.update.epsilon);
  visit("weight-decay", "update", options.update.weightDecay);
  visit("clip-norm", "update", options.update.clipNorm);
  visit("data-parallel", "update", options.update.dataParallel);
  visit("unroll", "unroll", options.unroll);
  visit("no-winograd", "layout", options.noWinograd);
}

static Attribute write(Builder builder, bool value) { return builder.getBoolAttr(value); }
static Attribute write(Builder builder, int64_t value) { return builder.getI64IntegerAttr(value); }
static Attribute write(Builder builder, double value) { return builder.getF64FloatAttr(value); }
static Attribute write(Builder builder, StringRef value) { return builder.getStringAttr(value); }
static Attribute write(Builder builder, Saving value) {
  return write(builder, kSavings[static_cast<size_t>(value)]);
}
static Attribute write(Builder builder, const Texts &values) {
  return builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(values));
}

// Each leaves the value alone if the attribute is of another kind.
static void read(Attribute attribute, bool &value) {
  if (auto flag = dyn_cast<BoolAttr>(attribute))
    value = flag.getValue();
}
static void read(Attribute attribute, int64_t &value) {
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    value = number.getValue().trySExtValue().value_or(value);
}
static void read(Attribute attribute, double &value) {
  if (auto number = dyn_cast<FloatAttr>(attribute))
    value = number.getValueAsDouble();
}
static void read(Attribute attribute, std::string &value) {
  if (auto text = dyn_cast<StringAttr>(attribute))
    value = text.str();
}
static void read(Attribute attribute, Saving &value) {
  std::string name;
  read(attribute, name);
  if (const auto *found = llvm::find(kSavings, name); found != kSavings.end())
    value = static_cast<Saving>(found - kSavings.begin());
}
static void read(Attribute attribute, Texts &values) {
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    for (Attribute item : list)
      read(item, values.emplace_back());
}

static NamedAttrList writeAll(MLIRContext *context, StageOptions options) {
  NamedAttrList all;
  forEachOption(options, [&](StringRef flag, StringRef, const auto &value) {
    all.set(flag, write(Builder(context), value));
  });
  return all;
}

const Stage &stageOf(ModuleOp module) {
  auto name = module->getAttrOfType<StringAttr>(kStageAttribute);
  return name ? stageNamed(name) : stages().front();
}

void recordStage(ModuleOp module, const Stage &stage) {
  module->setAttr(kStageAttribute, StringAttr::get(module.getContext(), stage.name));
}

StageOptions optionsOf(ModuleOp module) {
  StageOptions options;
  Attribute attribute = module->getAttr(kOptionsAttribute);
  if (!attribute)
    return options;
  auto recorded = dyn_cast<DictionaryAttr>(attribute);
  if (!recorded)
    fail("the module's attribute {0} must be a dictionary", kOptionsAttribute);
  forEachOption(options, [&](StringRef flag, StringRef, auto &value) {
    if (Attribute entry = recorded.get(flag))
      read(entry, value);
  });
  NamedAttrList understood = writeAll(module.getContext(), options);
  for (NamedAttribute entry : recorded)
    if (understood.get(entry.getName()) != entry.getValue())
      fail("the module's attribute {0} cannot have {1} = {2}", kOptionsAttribute, entry.getName(),
           entry.getValue());
  options.entries.trains = !options.update.optimizer.empty();
  return options;
}

void recordOptions(ModuleOp module, const PipelineOptions &options) {
  MLIRContext *context = module.getContext();
  const Stage &done = stageOf(module);
  auto requireAhead = [&](StringRef stage, StringRef flag) {
    if (&stageNamed(stage) <= &done)
      fail("this IR is past the stage '{0}', so it is too late to change --{1}", stage, flag);
  };
  auto isGiven = [&](StringRef flag, bool isDefault) {
    return !isDefault || options.givenFlags.contains(flag);
  };
  StageOptions given = options.stages, before = optionsOf(module);
  if (isGiven("optimizer", !given.entries.trains) && given.entries.trains != before.entries.trains)
    requireAhead("entries", "optimizer");

  NamedAttrList defaults = writeAll(context, {}), old = writeAll(context, before), recorded;
  forEachOption(given, [&](StringRef flag, StringRef stage, const auto &option) {
    Attribute value = write(Builder(context), option);
    if (!isGiven(flag, value == defaults.get(flag)))
      value = old.get(flag);
    else if (value != old.get(flag))
      requireAhead(stage, flag);
    if (value != defaults.get(flag))
      recorded.set(flag, value);
  });
  module->removeAttr(kOptionsAttribute);
  if (!recorded.empty())
    module->setAttr(kOptionsAttribute, recorded.getDictionary(context));

  if (isGiven("keep-denormals", !options.keepsDenormals) &&
      options.keepsDenormals != module->hasAttr(kDenormalsAttribute)) {
    requireAhead("kernels", "keep-denormals");
    if (options.keepsDenormals)
      keepDenormals(module);
    else
      module->removeAttr(kDenormalsAttribute);
  }
}

} // namespace doppio::driver
