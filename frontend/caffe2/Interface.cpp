#include "frontend/caffe2/Interface.h"

#include "frontend/caffe2/Differentiation.h"
#include "ir/Error.h"
#include "ir/Suggestion.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

bool onlyFills(const Net &net) {
  return !net.operators.empty() && all_of(net.operators, [](const Operator &op) {
    return (op.inputs.empty() && op.type != kStepType) || StringRef(op.type).ends_with("Fill");
  });
}

/// A net that only fills blobs is a model if the user asks for some of those blobs.
static void rejectInitNet(const Net &net, const Dataflow &flow, const ImportOptions &options) {
  auto isWritten = [&](StringRef name) { return flow.written.contains(name); };
  if (onlyFills(net) && flow.readOnEntry.empty() &&
      (options.outputs.empty() || !all_of(options.outputs, isWritten)))
    fail("this is an init net, which only fills weights; give it with --init, and the net that "
         "uses the weights as the model");
}

/// Messages list the first few, so those that the init net fills come last.
static std::vector<std::string> possibleInputs(const Names &external, const Names &filled) {
  std::vector<std::string> names;
  for (bool isFilled : {false, true})
    for (StringRef name : external)
      if (filled.contains(name) == isFilled)
        names.push_back(name.str());
  return names;
}

static Names chooseOutputs(const Net &net, const Dataflow &flow, const Names &state,
                           const ImportOptions &options) {
  for (StringRef name : options.outputs)
    if (flow.handles.contains(name))
      fail("the blob '{0}' holds no tensor: it is a stack of scopes", name);
  if (!options.outputs.empty())
    return {options.outputs.begin(), options.outputs.end()};
  Names outputs(net.externalOutputs.begin(), net.externalOutputs.end());
  auto isHandle = [&](StringRef name) { return flow.handles.contains(name); };
  outputs.remove_if(isHandle);
  if (!outputs.empty())
    return outputs;

  Names unread = flow.written;
  unread.remove_if([&](StringRef name) { return !flow.unread.contains(name) || isHandle(name); });
  if (unread.empty())
    fail("the net leaves no blob unread, so there is nothing to return; name one with --output");
  // The next call reads the state, and what only some paths write would fail the call on others.
  outputs = unread;
  outputs.remove_if(
      [&](StringRef name) { return state.contains(name) || !flow.alwaysWritten.contains(name); });
  return outputs.empty() ? unread : outputs;
}

/// Sorts the blobs that operators write into those of the net's own scope, and those of its steps.
static void collectOutputs(const Net &net, bool isStep, Names &outer, Names &inSteps) {
  for (const Operator &op : net.operators) {
    (isStep ? inSteps : outer).insert_range(op.outputs);
    bool repeats = StringRef(op.type).starts_with("RecurrentNetwork") || op.type == "ONNXWhile";
    for (const Argument &argument : op.arguments)
      for (const Net &subnet : argument.nets)
        collectOutputs(subnet, isStep || repeats, outer, inSteps);
  }
}

/// A step's blob is its own, unless one of that name exists outside.
static Names workspaceOutputs(const Net &net, const Dataflow &flow, const InputTypes &types,
                              const ImportOptions &options) {
  Names outputs;
  if (options.workspace == Workspace::AllBlobs) {
    Names outer, inSteps;
    collectOutputs(net, /*isStep=*/false, outer, inSteps);
    outputs = flow.written;
    outputs.remove_if([&](StringRef name) {
      return isVariableName(name) ||
             (inSteps.contains(name) && !outer.contains(name) && !types.find(name));
    });
  }
  outputs.insert_range(options.outputs);
  outputs.remove_if([&](StringRef name) { return flow.handles.contains(name); });
  return outputs;
}

static void warnOfAliases(const Net &net, const ImportOptions &options) {
  DenseSet<StringRef> aliased;
  for (const Operator &op : net.operators) {
    if (!aliased.empty())
      for (StringRef name : Dataflow(op).written)
        if (aliased.erase(name))
          options.warn(formatv("'{0}' is overwritten after an Alias; the other blob keeps the old "
                               "value, where in Caffe2 it may change too",
                               name)
                           .str());
    if (op.type == "Alias")
      aliased.insert_range(concat<const std::string>(op.inputs, op.outputs));
  }
}

static bool fillsOneElement(const Operator &op) {
  const Argument *shape = op.argument("shape");
  return op.outputs.size() == 1 && shape &&
         all_of(shape->integers, [](int64_t size) { return size == 1; });
}

static bool fillsZero(const Operator &op) {
  const Argument *value = op.argument("value"), *values = op.argument("values");
  return fillsOneElement(op) &&
         (op.type == "ConstantFill" ? !value || value->real == 0.0f
                                    : values && values->reals && values->reals->getFloat(0) == 0);
}

/// Model zoos' init nets end by filling each input with one zero. If `inputs` has such a blob,
/// these are the others that are filled beside it, and in the same way.
static Names placeholdersLike(ArrayRef<Interface::Input> inputs, const Net &init) {
  Names placeholders;
  for (const Operator &op : llvm::reverse(init.operators)) {
    const Operator &last = init.operators.back();
    if (!fillsZero(op) || op.type != last.type ||
        op.argument("shape")->integers != last.argument("shape")->integers)
      break;
    placeholders.insert(op.outputs.front());
  }
  bool hasInput = false;
  for (const Interface::Input &input : inputs)
    hasInput |= placeholders.remove(input.name);
  return hasInput ? placeholders : Names();
}

static void warnOfPlaceholders(const Interface &interface, const Net &init, const Names &external,
                               const ImportOptions &options) {
  auto warn = [&](const Twine &problem) {
    options.warn((problem + "; if that is an input, give its type with --input").str());
  };
  for (StringRef name : placeholdersLike(interface.inputs, init))
    if (interface.weights.contains(name))
      warn("'" + name + "' is a weight, because the init net fills it with a zero");
  if (!interface.inputs.empty() || interface.weights.empty() || external.empty())
    return;
  // The first operator may overwrite its input, which then looks like state.
  StringRef first = external.front();
  if (interface.state.empty() ? interface.weights.contains(first)
                              : interface.state.size() == 1 && interface.state.front() == first)
    warn("the library has no inputs, because the init net also fills '" + first + "'");
}

/// A gradient is taken at one value, which all its readers must see: none may be in a subnet of the
/// operator that writes it.
static const Operator *lastWriterOfVariable(StringRef name, ArrayRef<LiveOperator> operators) {
  const Operator *op = find_if(llvm::reverse(operators), [&](const LiveOperator &live) {
                         return live.wanted.contains(name);
                       })->op;
  if (!Dataflow(*op).unread.contains(name))
    fail("there is no gradient with respect to '{0}', which lies inside node '{1}' ({2})", name,
         op->name, op->type);
  return op;
}

static std::string suggestBlob(StringRef typed, ArrayRef<const Names *> blobs) {
  Suggestion suggestion(typed);
  for (const Names *names : blobs)
    suggestion.among(make_filter_range(*names, std::not_fn(isVariableName)));
  return suggestion.str();
}

Interface::Interface(const Net &net, const Net &init, const ImportOptions &options) {
  Dataflow flow(net);
  bool inWorkspace = options.workspace != Workspace::None;
  if (!inWorkspace)
    rejectInitNet(net, flow, options);
  Names filled = Dataflow(init).written;
  // A blob that only some paths write keeps its value on the others.
  auto mayPassThrough = [&](StringRef name) {
    return flow.written.contains(name) && !flow.alwaysWritten.contains(name);
  };
  Names external(net.externalInputs.begin(), net.externalInputs.end());
  external.insert_range(flow.readOnEntry);
  InputTypes types(options);
  for (StringRef name : flow.written)
    if (mayPassThrough(name) && types.find(name))
      external.insert(name);
  if (!inWorkspace)
    types.requireKnown(possibleInputs(external, filled));

  auto comesFromInit = [&](StringRef name) {
    return filled.contains(name) && !(external.contains(name) && types.find(name));
  };
  for (StringRef name : flow.readOnEntry)
    if (flow.written.contains(name) && comesFromInit(name))
      state.insert(name);
  outputs = inWorkspace ? workspaceOutputs(net, flow, types, options)
                        : chooseOutputs(net, flow, state, options);

  Names wanted;
  auto want = [&](const auto &names, StringRef purpose) {
    for (StringRef name : names) {
      if (!flow.written.contains(name) && !external.contains(name) && !filled.contains(name))
        fail("the net has no blob '{0}' to {1}{2}", name, purpose,
             suggestBlob(name, {&flow.written, &external, &filled}));
      wanted.insert(name);
      if (mayPassThrough(name) && comesFromInit(name))
        state.insert(name);
    }
  };
  want(outputs, "return");
  want(options.objectives, "differentiate");
  Names written;
  for (StringRef name : options.variables) {
    bool hasValue = filled.contains(name) || flow.required.contains(name) ||
                    (external.contains(name) && (types.find(name) || !flow.written.contains(name)));
    (hasValue ? variablesOnEntry : written).insert(name);
  }
  want(written, "differentiate with respect to");
  wanted.insert_range(state);

  LivePart live(net, wanted);
  operators = std::move(live.operators);
  for (StringRef name : written)
    variablesAfter[lastWriterOfVariable(name, operators)].insert(name);
  live.neededOnEntry.insert_range(variablesOnEntry);
  for (StringRef name : live.neededOnEntry)
    if (!state.contains(name) && comesFromInit(name))
      weights.insert(name);
  for (StringRef name : external) {
    bool isNeeded = live.neededOnEntry.contains(name) && !comesFromInit(name);
    bool isOptional = !flow.required.contains(name) &&
                      (flow.written.contains(name) || flow.readOnEntry.contains(name));
    if ((types.isDeclared(name) && !inWorkspace) || (isNeeded && (!isOptional || types.find(name))))
      inputs.push_back({name, types.find(name)});
  }

  warnOfAliases(net, options);
  warnOfPlaceholders(*this, init, external, options);
}

void Interface::requireTypes(const ImportOptions &options) const {
  auto unknown = filter_to_vector(inputs, [](const Input &input) { return !input.type; });
  if (unknown.empty())
    return;
  if (options.workspace != Workspace::None)
    fail("the net reads the blob '{0}', which the workspace does not hold", unknown[0].name);
  if (!options.init.empty() && weights.empty() && state.empty() && unknown.size() > 1)
    fail("--init {0} fills none of the blobs that the net reads, such as '{1}' and '{2}'; give the "
         "init net that belongs to it, and the type of each input with --input",
         options.init, unknown[0].name, unknown[1].name);
  if (!options.init.empty() || unknown.size() == 1)
    InputTypes::failUnknown(unknown[0].name);
  std::string others = unknown.size() > 2 ? formatv(" and {0} more", unknown.size() - 2).str() : "";
  fail("nothing fills the blobs '{0}', '{1}'{2}; give the net that fills the weights with --init, "
       "and the type of each input, as in --input '{0}:f32[1,3,224,224]'",
       unknown[0].name, unknown[1].name, others);
}

} // namespace doppio::frontend::caffe2
