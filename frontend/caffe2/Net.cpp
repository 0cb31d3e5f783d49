#include "frontend/caffe2/Net.h"

#include "frontend/Files.h"
#include "frontend/caffe2/Cost.h"
#include "frontend/caffe2/Decoding.h"
#include "frontend/caffe2/Differentiation.h"
#include "frontend/caffe2/Wire.pb.h"
#include "ir/Allowance.h"
#include "ir/Error.h"
#include "ir/Limits.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/SaveAndRestore.h"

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

static Net takeNet(wire::Net &from, Warn warn, int depth = 0);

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

static Net takeNet(wire::Net &from, Warn warn, int depth) {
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

namespace {
/// Lays a plan's steps out as operators.
class PlanReader {
public:
  PlanReader(wire::Plan &plan, int64_t storedBytes, Warn warn) : allowance(storedBytes) {
    for (wire::Net &net : *plan.mutable_network())
      if (!nets.try_emplace(net.name(), takeNet(net, warn)).second)
        fail("two of the plan's nets are named '{0}'", net.name());
  }

  void append(const wire::Step &step, Net &to) {
    about("step '" + step.name() + "'", [&] {
      check(step);
      std::vector<Net> children = childrenOf(step);
      int64_t count = step.has_num_iter()                                ? step.num_iter()
                      : step.has_should_stop_blob() && !step.only_once() ? -1
                                                                         : 1;
      if (count == 0 || children.empty())
        return;
      if (count == 1 && !step.has_should_stop_blob()) {
        for (Net &child : children)
          llvm::move(child.operators, std::back_inserter(to.operators));
        return;
      }
      Operator op{.name = step.name(), .type = kStepType.str()};
      if (step.has_should_stop_blob())
        op.inputs = {step.should_stop_blob()};
      op.arguments.push_back({.name = "children", .nets = std::move(children)});
      op.arguments.push_back(
          {.name = "create_workspace", .integer = inOwnWorkspace || step.create_workspace()});
      if (count > 0)
        op.arguments.push_back({.name = "num_iter", .integer = count});
      to.operators.push_back(std::move(op));
    });
  }

private:
  static void check(const wire::Step &step) {
    if (step.network_size() > 0 && step.substep_size() > 0)
      fail("it has both nets and substeps");
    if (step.has_should_stop_blob() && step.has_num_iter())
      fail("it has both 'should_stop_blob' and 'num_iter'");
    if (step.only_once() && !step.has_should_stop_blob())
      fail("'only_once' needs 'should_stop_blob'");
    if (step.num_iter() < 0)
      fail("'num_iter' is negative");
    if (step.has_run_every_ms())
      fail("'run_every_ms' is not supported: a compiled plan has no clock");
    if (step.num_concurrent_instances() > 1 && step.has_should_stop_blob())
      fail("'num_concurrent_instances' is not supported beside 'should_stop_blob'");
  }

  /// Concurrent substeps run one after another, and so do the instances.
  std::vector<Net> childrenOf(const wire::Step &step) {
    SaveAndRestore inside(inOwnWorkspace, inOwnWorkspace || step.create_workspace());
    std::vector<Net> children;
    for (const std::string &name : step.network()) {
      auto found = nets.find(name);
      if (found == nets.end())
        fail("the plan has no net '{0}'", name);
      // Each mention is a copy.
      allowance.spendOperations(costOf(found->second));
      children.push_back(found->second);
    }
    for (const wire::Step &substep : step.substep())
      append(substep, children.emplace_back());
    if (step.num_concurrent_instances() <= 1 || step.substep_size() == 0)
      return children;
    std::vector<Net> all(1);
    Operator &op =
        all[0].operators.emplace_back(Operator{.name = step.name(), .type = kStepType.str()});
    op.arguments.push_back({.name = "children", .nets = std::move(children)});
    op.arguments.push_back({.name = "num_iter", .integer = step.num_concurrent_instances()});
    return all;
  }

  Allowance allowance;
  StringMap<Net> nets;
  bool inOwnWorkspace = false;
};
} // namespace

Net parsePlan(StringRef content, Warn warn) {
  wire::Plan plan;
  decode(content, plan, "plan", warn);
  PlanReader reader(plan, std::ssize(content), warn);
  Net net;
  for (const wire::Step &step : plan.execution_step())
    reader.append(step, net);
  return net;
}

} // namespace doppio::frontend::caffe2
