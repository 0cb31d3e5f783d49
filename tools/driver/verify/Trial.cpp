#include "tools/driver/verify/Trial.h"

#include "ir/Carry.h"
#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "tools/doppio-run/Inputs.h"
#include "tools/driver/NpzArrays.h"
#include "tools/driver/verify/Effort.h"
#include "tools/driver/verify/InputSizes.h"
#include "tools/driver/verify/RandomArrays.h"
#include "tools/npz/Npz.h"

#include <cmath>

using namespace mlir;

namespace doppio::verification {
namespace {

struct Parameter {
  std::string name;
  BlockArgument argument;
  TensorSpec spec;
  bool isCarried = false;
  std::optional<Array> given;
};

} // namespace

static std::vector<Parameter> parametersOf(func::FuncOp entry, std::vector<std::string> names) {
  std::vector<Parameter> parameters;
  for (auto [name, argument] : llvm::zip(names, entry.getArguments()))
    parameters.push_back({std::move(name), argument, specOf(argument)});
  for (const CarriedTensor &tensor : carriedBy(entry))
    parameters.push_back({tensor.name.str(), tensor.input,
                          toModelOrder(specOf(tensor.input), tensor.outerAxis),
                          /*isCarried=*/true});
  return parameters;
}

static void readGiven(const std::string &file, MutableArrayRef<Parameter> parameters,
                      Bindings &bindings) {
  std::vector<std::string> names = npz::NpzReader(file).names();
  auto present = llvm::make_filter_range(
      parameters, [&](const Parameter &input) { return llvm::is_contained(names, input.name); });
  if (present.empty() && !parameters.empty())
    throw io::Error("no array has the name of an input, such as '", parameters.front().name, "'",
                    didYouMean(parameters.front().name, names));
  run::Entry wanted;
  for (const Parameter &input : present) {
    auto [code, bits] = toNpz(input.spec.element);
    wanted.inputs.push_back({.name = input.name.c_str(), .dtype = {code, bits, 1}});
  }
  std::vector<npz::Array> arrays = run::readInputs(file, wanted);
  for (auto [input, array] : llvm::zip(present, arrays)) {
    input.given = fromNpz(array.view());
    if (!bindings.bindInput(input.spec, *input.given))
      throw io::Error("the array '", input.name, "' is ", specOf(*input.given).str(),
                      ", which does not fit the input's type ", input.spec.str(),
                      &input == &*present.begin() ? "" : " and the arrays before it");
  }
}

static bool anyElement(const Outcome &outcome, function_ref<bool(double)> predicate) {
  return llvm::any_of(outcome.outputs, [&](const Output &output) {
    return llvm::any_of(llvm::seq(output.array.size()),
                        [&](int64_t i) { return predicate(output.array.getFloat(i)); });
  });
}

bool hasNumbers(const Outcome &outcome) {
  return anyElement(outcome, [](double x) { return !std::isnan(x); });
}

Trial prepareTrial(Reference &reference, func::FuncOp entry, std::vector<std::string> names,
                   const std::string &file, uint64_t seed) {
  std::vector<Parameter> parameters = parametersOf(entry, std::move(names));
  Bindings bindings;
  try {
    if (!file.empty())
      readGiven(file, parameters, bindings);
  } catch (const io::Error &error) {
    fail("--inputs {0}: {1}", file, error.what());
  }
  chooseSizes(entry, bindings);
  requireFeasible(entry, bindings);

  auto attempt = [&](const Ranges &ranges) {
    std::mt19937_64 random(seed);
    Trial trial{.entry = entry,
                .gradients =
                    llvm::filter_to_vector(listProbes(entry), std::mem_fn(&Probe::isGradient))};
    for (const Parameter &input : parameters)
      trial.inputs.push_back({input.name,
                              input.given ? *input.given
                                          : drawArray(input.argument, input.name, input.spec,
                                                      bindings, ranges, random),
                              input.isCarried, !input.given});
    trial.expected = reference.call(entry, trial.inputs, trial.gradients);
    return trial;
  };
  Trial best = attempt(kRangesToTry.front());
  if (llvm::none_of(best.inputs, [](const Input &input) { return input.isRandom; }))
    return best;
  auto hasNan = [](const Trial &trial) {
    return anyElement(trial.expected, [](double x) { return std::isnan(x); });
  };
  for (const Ranges &ranges : llvm::drop_begin(kRangesToTry)) {
    if (!best.expected.failure && !hasNan(best))
      break;
    if (Trial next = attempt(ranges);
        !next.expected.failure && (best.expected.failure || !hasNan(next)))
      best = std::move(next);
  }
  if (best.expected.failure)
    fail("the model refuses random inputs; give valid ones with --inputs\n  {0}",
         *best.expected.failure);
  return best;
}

} // namespace doppio::verification
