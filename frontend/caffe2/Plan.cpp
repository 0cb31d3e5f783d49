#include "frontend/Files.h"
#include "frontend/caffe2/Cost.h"
#include "frontend/caffe2/Decoding.h"
#include "frontend/caffe2/WireNet.h"
#include "ir/Allowance.h"
#include "ir/Error.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {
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
