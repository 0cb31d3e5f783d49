#include "frontend/caffe2/Net.h"

#include "frontend/Files.h"
#include "frontend/caffe2/Decoding.h"
#include "frontend/caffe2/Differentiation.h"
#include "frontend/caffe2/WireNet.h"
#include "ir/Error.h"
#include "ir/Limits.h"

using namespace llvm;
namespace protobuf = google::protobuf;

namespace doppio::frontend::caffe2 {

const Argument *Operator::argument(StringRef name) const {
  auto found = find_if(arguments, [&](const Argument &each) { return each.name == name; });
  return found == arguments.end() ? nullptr : &*found;
}

const Net *Operator::subnet(StringRef name) const {
  const Argument *found = argument(name);
  return found && found->nets.size() == 1 ? &found->nets.front() : nullptr;
}

/// As in Caffe2, an argument may be repeated with the same value.
static void checkArgumentNames(const wire::Operator &op, StringRef name) {
  SmallDenseMap<StringRef, const wire::Argument *> seen;
  for (const wire::Argument &argument : op.arg())
    if (auto [first, isNew] = seen.try_emplace(argument.name(), &argument);
        !isNew && first->second->SerializeAsString() != argument.SerializeAsString())
      fail("node '{0}' ({1}): two arguments are named '{2}', and differ", name, op.type(),
           argument.name());
}

static Array takeFloats(protobuf::RepeatedField<float> &field) {
  auto owner = std::make_shared<protobuf::RepeatedField<float>>();
  owner->Swap(&field);
  StringRef bytes(reinterpret_cast<const char *>(owner->data()), owner->size() * sizeof(float));
  return {Element::F32, {owner->size()}, bytes, owner};
}

static std::vector<std::string> takeTexts(protobuf::RepeatedPtrField<std::string> &field) {
  return {std::make_move_iterator(field.begin()), std::make_move_iterator(field.end())};
}

static Argument takeArgument(wire::Argument &from, Warn warn, int depth) {
  // Old nets hold their step as text.
  if (from.name() == "step_net" && from.has_s() && !from.has_n())
    about("the argument 'step_net'", [&] { decodeText(from.s(), *from.mutable_n(), "net", warn); });
  Argument argument{.name = from.name(),
                    .integers = {from.ints().begin(), from.ints().end()},
                    .texts = takeTexts(*from.mutable_strings())};
  if (from.has_f())
    argument.real = from.f();
  if (from.has_i())
    argument.integer = from.i();
  if (from.has_s())
    argument.text = std::move(*from.mutable_s());
  if (from.floats_size() > 0)
    argument.reals = takeFloats(*from.mutable_floats());
  if (from.has_n())
    argument.nets.push_back(takeNet(*from.mutable_n(), warn, depth + 1));
  for (wire::Net &net : *from.mutable_nets())
    argument.nets.push_back(takeNet(net, warn, depth + 1));
  return argument;
}

Net takeNet(wire::Net &from, Warn warn, int depth) {
  if (depth > kMaxNesting)
    fail("its subnets are nested more than {0} deep", kMaxNesting);
  Net net{.externalInputs = takeTexts(*from.mutable_external_input()),
          .externalOutputs = takeTexts(*from.mutable_external_output())};
  for (wire::Operator &op : *from.mutable_op()) {
    const wire::Device &device =
        op.device_option().has_random_seed() ? op.device_option() : from.device_option();
    const auto &blobs = op.output_size() > 0 ? op.output() : op.input();
    Operator taken{.name = op.name().empty() && !blobs.empty() ? blobs[0] : op.name(),
                   .type = op.type(),
                   .inputs = takeTexts(*op.mutable_input()),
                   .outputs = takeTexts(*op.mutable_output()),
                   .seed = (uint64_t(device.random_seed()) << 32) + net.operators.size(),
                   .isGradient = op.is_gradient_op()};
    checkArgumentNames(op, taken.name);
    for (wire::Argument &argument : *op.mutable_arg())
      taken.arguments.push_back(takeArgument(argument, warn, depth));
    net.operators.push_back(std::move(taken));
  }
  insertVariables(net);
  return net;
}

Net parseNet(StringRef content, Warn warn) {
  wire::Net net;
  decode(content, net, "net", warn);
  return takeNet(net, warn);
}

} // namespace doppio::frontend::caffe2
