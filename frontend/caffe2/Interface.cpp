#include "frontend/caffe2/Interface.h"

#include "ir/Error.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

static bool onlyFills(const Net &net) {
  return !net.operators.empty() && all_of(net.operators, [](const Operator &op) {
    return op.inputs.empty() || StringRef(op.type).ends_with("Fill");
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
  const std::vector<std::string> &named =
      options.outputs.empty() ? net.externalOutputs : options.outputs;
  if (!named.empty())
    return {named.begin(), named.end()};
  if (flow.unread.empty())
    fail("the net writes no blob, so there is nothing to return");
  // The next call reads the state.
  Names outputs = flow.unread;
  outputs.remove_if([&](StringRef name) { return state.contains(name); });
  return outputs.empty() ? flow.unread : outputs;
}

Interface::Interface(const Net &net, const Net &init, const ImportOptions &options) {
  Dataflow flow(net);
  rejectInitNet(net, flow, options);
  Names filled = Dataflow(init).written;
  Names external(net.externalInputs.begin(), net.externalInputs.end());
  external.insert_range(flow.readOnEntry);

  InputTypes types(options);
  types.requireKnown(possibleInputs(external, filled));

  auto comesFromInit = [&](StringRef name) {
    return filled.contains(name) && !(external.contains(name) && types.find(name));
  };
  for (StringRef name : flow.readOnEntry)
    if (flow.written.contains(name) && comesFromInit(name))
      state.insert(name);
  outputs = chooseOutputs(net, flow, state, options);
  for (StringRef name : outputs)
    if (!flow.written.contains(name) && !external.contains(name) && !filled.contains(name))
      fail("the net has no blob '{0}' to return", name);

  Names wanted = outputs;
  wanted.insert_range(state);
  LivePart live(net, wanted);
  operators = std::move(live.operators);
  for (StringRef name : live.neededOnEntry)
    if (!state.contains(name) && comesFromInit(name))
      weights.insert(name);
  for (StringRef name : external)
    if (types.isDeclared(name) ||
        (live.neededOnEntry.contains(name) && !state.contains(name) && !weights.contains(name)))
      inputs.push_back({name, types.find(name)});

  for (StringRef name : flow.writtenAfterAlias)
    options.warn(formatv("'{0}' is overwritten after an Alias; the other blob keeps the old value, "
                         "where in Caffe2 it may change too",
                         name)
                     .str());
  // Model zoos' init nets fill the input with a placeholder.
  if (inputs.empty() && state.empty() && !external.empty() && weights.contains(external.front()))
    options.warn(formatv("the library has no inputs, because the init net also fills '{0}'; if "
                         "that is an input, give its type with --input",
                         external.front())
                     .str());
}

void Interface::requireTypes(bool hasInitNet) const {
  auto unknown = filter_to_vector(inputs, [](const Input &input) { return !input.type; });
  if (unknown.empty())
    return;
  if (hasInitNet || unknown.size() == 1)
    InputTypes::failUnknown(unknown[0].name);
  std::string others = unknown.size() > 2 ? formatv(" and {0} more", unknown.size() - 2).str() : "";
  fail("nothing fills the blobs '{0}', '{1}'{2}; give the net that fills the weights with --init, "
       "and the type of each input, as in --input '{0}:f32[1,3,224,224]'",
       unknown[0].name, unknown[1].name, others);
}

} // namespace doppio::frontend::caffe2
