#include "passes/training/ChooseWeights.h"

#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "passes/autodiff/Activity.h"
#include "llvm/Support/GlobPattern.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {

static double largestMagnitude(WeightOp weight) {
  Array array = Array::from(weight.getValue());
  double largest = 0;
  for (int64_t i = 0; i < array.size(); ++i)
    if (double x = std::fabs(array.getFloat(i)); !(x <= largest))
      largest = std::isnan(x) ? INFINITY : x;
  return largest;
}

static bool isOnlyAnExponent(Value value) {
  return llvm::all_of(value.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<BroadcastOp, ReshapeOp, ConvertOp>(user))
      return isOnlyAnExponent(user->getResult(0));
    return isa<PowOp>(user) && use.getOperandNumber() == 1;
  });
}

static bool isTrainable(WeightOp weight) {
  return !weight.getUntrained() && rankOf(weight) > 0 && !isOnlyAnExponent(weight) &&
         std::isfinite(largestMagnitude(weight));
}

/// Its name, its scopes, and the modules around those: a glob that matches one matches all in it.
static SmallVector<StringRef> namesOf(WeightOp weight) {
  SmallVector<StringRef> whole{weight.getName()}, names;
  if (ArrayAttr scopes = weight.getScopesAttr())
    llvm::append_range(whole, scopes.getAsValueRange<StringAttr>());
  for (StringRef name : whole)
    for (size_t end = name.size(); end != StringRef::npos && end > 0;
         end = name.find_last_of("./", end))
      names.push_back(name.take_front(end));
  return names;
}

static std::string suggestName(StringRef glob, ArrayRef<WeightOp> weights) {
  Suggestion suggestion(glob.rtrim("*./"));
  for (WeightOp weight : weights)
    suggestion.among(namesOf(weight));
  return suggestion.str();
}

static bool matches(StringRef text, StringRef flag, WeightOp weight) {
  llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(text);
  if (!glob)
    fail("{0} '{1}': {2}", flag, text, llvm::toString(glob.takeError()));
  return llvm::any_of(namesOf(weight), [&](StringRef name) { return glob->match(name); });
}

bool isLeftOut(Value value, const EntriesOptions &options) {
  auto weight = value.getDefiningOp<WeightOp>();
  auto anyMatches = [&](ArrayRef<std::string> globs, StringRef flag) {
    return llvm::any_of(globs, [&](StringRef text) { return matches(text, flag, weight); });
  };
  return weight && (anyMatches(options.freeze, "--freeze") ||
                    (!options.train.empty() && !anyMatches(options.train, "--train")));
}

static void requireMatches(ArrayRef<std::string> globs, StringRef flag,
                           ArrayRef<WeightOp> weights) {
  for (const std::string &text : globs)
    if (llvm::none_of(weights, [&](WeightOp weight) { return matches(text, flag, weight); }))
      fail("{0} '{1}' matches no trainable weight; the first is '{2}', and the last '{3}'{4}", flag,
           text, WeightOp(weights.front()).getName(), WeightOp(weights.back()).getName(),
           suggestName(text, weights));
}

SmallVector<WeightOp> chooseWeights(func::FuncOp entry, ValueRange objectives,
                                    const EntriesOptions &options) {
  SmallVector<WeightOp> weights;
  entry.walk([&](WeightOp weight) { weights.push_back(weight); });
  // What is named in full is trained even if the default would leave it out.
  llvm::erase_if(weights, [&](WeightOp weight) {
    return !isTrainable(weight) && !llvm::is_contained(options.train, weight.getName());
  });
  Activity activity(objectives, llvm::to_vector_of<Value>(weights));
  llvm::erase_if(weights, [&](WeightOp weight) { return !activity.contains(weight); });
  if (weights.empty())
    fail("the loss depends on no trainable weight; name what to differentiate with --wrt");

  requireMatches(options.train, "--train", weights);
  requireMatches(options.freeze, "--freeze", weights);
  llvm::erase_if(weights, [&](WeightOp weight) { return isLeftOut(weight, options); });
  if (weights.empty())
    fail("--freeze leaves no weight to train");
  for (WeightOp weight : weights)
    if (double largest = largestMagnitude(weight); largest >= 1e4)
      emitWarning(entry.getLoc())
          << llvm::formatv("the weight '{0}' is trained, but holds values as large as {1:e1}, "
                           "as a mask does; leave it out with --freeze",
                           weight.getName(), largest)
                 .str();
  return weights;
}

} // namespace doppio
