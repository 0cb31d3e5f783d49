#include "passes/carry/Pairs.h"

#include "ir/Carry.h"
#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {
namespace {

/// Of all entries.
struct Names {
  explicit Names(ModuleOp module);

  SetVector<StringRef> inputs, results;
};

} // namespace

Names::Names(ModuleOp module) {
  for (func::FuncOp entry : module.getOps<func::FuncOp>()) {
    for (unsigned i = 0; i < entry.getNumArguments(); ++i)
      if (auto name = entry.getArgAttrOfType<StringAttr>(i, kNameAttribute);
          name && !entry.getArgAttr(i, kCarriedAttribute))
        inputs.insert(name.getValue());
    for (unsigned i = 0; i < entry.getNumResults(); ++i)
      if (auto name = entry.getResultAttrOfType<StringAttr>(i, kNameAttribute))
        results.insert(name.getValue());
  }
}

static std::string listOf(const SetVector<StringRef> &names) {
  constexpr size_t kNamed = 8;
  if (names.empty())
    return "none";
  std::string list = "'" + llvm::join(names.getArrayRef().take_front(kNamed), "', '") + "'";
  return names.size() > kNamed
             ? llvm::formatv("{0} and {1} more", list, names.size() - kNamed).str()
             : list;
}

static SmallVector<CarryPair> splitsOf(StringRef text) {
  SmallVector<CarryPair> splits;
  for (size_t at = text.find('='); at != StringRef::npos; at = text.find('=', at + 1))
    splits.push_back({text.take_front(at), text.drop_front(at + 1)});
  return splits;
}

static SmallVector<CarryPair> matchesOf(StringRef text, const Names &names) {
  return llvm::filter_to_vector(splitsOf(text), [&](const CarryPair &pair) {
    return names.results.contains(pair.result) && names.inputs.contains(pair.input);
  });
}

[[noreturn]] static void failUnknown(StringRef text, const Names &names) {
  SmallVector<CarryPair> splits = splitsOf(text);
  if (splits.empty())
    fail("--carry takes RESULT=INPUT, not '{0}'", text);
  CarryPair likely = splits.front();
  for (const CarryPair &pair : splits) {
    if (names.results.contains(pair.input) && names.inputs.contains(pair.result))
      fail("--carry '{0}': the result comes first, as in '{1}={2}'", text, pair.input, pair.result);
    if (names.results.contains(pair.result) || names.inputs.contains(pair.input))
      likely = pair;
  }
  if (!names.results.contains(likely.result))
    fail("--carry '{0}': the model has no result named '{1}'; it has {2}. To carry another value, "
         "name it with --output{3}",
         text, likely.result, listOf(names.results), didYouMean(likely.result, names.results));
  fail("--carry '{0}': the model has no input named '{1}'; it has {2}{3}", text, likely.input,
       listOf(names.inputs), didYouMean(likely.input, names.inputs));
}

SmallVector<CarryPair> resolvePairs(ModuleOp module, ArrayRef<std::string> texts) {
  Names names(module);
  SmallVector<CarryPair> pairs;
  for (StringRef text : texts) {
    SmallVector<CarryPair> matches = matchesOf(text, names);
    if (matches.empty())
      failUnknown(text, names);
    if (matches.size() > 1)
      fail("--carry '{0}' can mean the result '{1}' or the result '{2}'", text, matches[0].result,
           matches[1].result);
    for (const CarryPair &other : pairs)
      if (other.input == matches.front().input)
        fail("--carry names the input '{0}' twice: for '{1}' and for '{2}'", other.input,
             other.result, matches.front().result);
    pairs.push_back(matches.front());
  }
  return pairs;
}

void markCarriedResults(ModuleOp module, ArrayRef<std::string> texts) {
  Names names(module);
  for (StringRef text : texts)
    for (const CarryPair &pair : matchesOf(text, names))
      for (func::FuncOp entry : module.getOps<func::FuncOp>())
        if (OpOperand *result =
                entry.getBody().hasOneBlock() ? findResult(entry, pair.result) : nullptr)
          entry.setResultAttr(result->getOperandNumber(), kCarriedAttribute,
                              UnitAttr::get(module.getContext()));
}

BlockArgument findInput(func::FuncOp entry, StringRef name) {
  auto wanted = StringAttr::get(entry.getContext(), name);
  for (BlockArgument input : entry.getArguments())
    if (entry.getArgAttr(input.getArgNumber(), kNameAttribute) == wanted)
      return input;
  return nullptr;
}

OpOperand *findResult(func::FuncOp entry, StringRef name) {
  auto wanted = StringAttr::get(entry.getContext(), name);
  auto end = dyn_cast<func::ReturnOp>(entry.front().back());
  for (unsigned i = 0; end && i < entry.getNumResults(); ++i)
    if (entry.getResultAttr(i, kNameAttribute) == wanted)
      return &end->getOpOperand(i);
  return nullptr;
}

} // namespace doppio
