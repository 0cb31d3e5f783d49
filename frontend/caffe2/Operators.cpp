#include "frontend/caffe2/Operators.h"

#include "frontend/Messages.h"
#include "frontend/caffe2/Cost.h"
#include "frontend/caffe2/Differentiation.h"
#include "frontend/caffe2/Registry.h"
#include "ir/Allowance.h"
#include "ir/Locations.h"
#include "ir/builder/Training.h"
#include "llvm/Support/Format.h"

#include <map>

using namespace llvm;

namespace doppio::frontend::caffe2 {

void requireSupported(ArrayRef<LiveOperator> operators) {
  std::map<StringRef, std::vector<const Operator *>> unsupported;
  for (const auto &[op, wanted] : operators)
    if (!Registry::get().find(op->type))
      unsupported[op->type].push_back(op);
  if (unsupported.empty())
    return;
  SmallVector<Unsupported> list;
  for (const auto &[type, uses] : unsupported)
    list.push_back({type, uses.front()->name, uses.size()});
  bool isQuantized = any_of(make_first_range(unsupported),
                            [](StringRef type) { return type.starts_with("Int8"); });
  failUnsupported(list, isQuantized
                            ? "\nnets that are quantized to Int8 are not supported; compile "
                              "the float net instead"
                            : "");
}

static void checkNumberOfInputs(const Operator &op, const Definition &definition) {
  size_t count = op.inputs.size(), least = definition.minInputs, most = definition.maxInputs;
  if (count >= least && count <= most)
    return;
  size_t limit = count < least ? least : most;
  StringRef bound = least == most ? "" : count < least ? "at least " : "at most ";
  fail("it takes {0}{1} input{2}, but has {3}", bound, limit, limit == 1 ? "" : "s", count);
}

static std::string describeInputs(const Operator &op, const Definition &definition,
                                  const Scope &scope) {
  auto roleOf = [&](size_t index) {
    return definition.roles.empty()
               ? "input"
               : definition.roles[std::min(index, definition.roles.size() - 1)];
  };
  SmallVector<InputLine> lines;
  for (auto [index, name] : enumerate(ArrayRef(op.inputs).take_until(isVariableName)))
    lines.push_back({roleOf(index), name, scope.describe(name)});
  return frontend::describeInputs(lines);
}

/// Tells the weights that the operator reads its name scope: what comes before the last slash.
static void noteScope(const Operator &op, const Scope &scope) {
  size_t slash = op.name.rfind('/');
  if (slash == std::string::npos)
    return;
  for (StringRef name : op.inputs)
    if (const auto *x = std::get_if<Tensor>(scope.find(name)))
      addScope(*x, StringRef(op.name).take_front(slash));
}

static void writeOutputs(const Operator &op, Results results, Scope &scope) {
  if (!results.isWritten && op.outputs.size() > results.blobs.size())
    fail("it names {0} outputs, but gives only {1}", op.outputs.size(), results.blobs.size());
  for (auto [name, blob] : zip(op.outputs, results.blobs))
    scope.write(name, std::move(blob));
}

void importOperator(const LiveOperator &live, Scope &scope, Context &context) {
  const Operator &op = *live.op;
  Builder &builder = scope.builder();
  mlir::Location outer = builder.location(),
                 own = nodeLocation(builder.context(), op.name, op.type);
  builder.setLocation(own);
  const Definition &definition = *Registry::get().find(op.type);
  try {
    // A loop's body may be built several times, so the work can be exponential in the nesting.
    Allowance::of(builder.context()).spendOperations(costOf(op));
    checkNumberOfInputs(op, definition);
    noteScope(op, scope);
    Node node(op, scope, context, live.wanted);
    auto import = [&] { writeOutputs(op, definition.import(node), scope); };
    if (node.has(kGradientNetArgument))
      importWithGradientNet(node, import);
    else
      import();
    node.warnOfMisspelledArguments();
  } catch (const ModelError &error) {
    // An error from a subnet lists the inputs of the operator at fault already.
    bool isDetailed = StringRef(error.what()).contains('\n');
    fail("{0}{1}", withNode(own, error.what()),
         isDetailed ? "" : describeInputs(op, definition, scope));
  }
  builder.setLocation(outer);
}

void importNet(const Net &net, const Names &wanted, Scope &scope, Context &context) {
  Allowance::of(scope.builder().context()).spendOperations(costOf(net));
  LivePart live(net, wanted);
  requireSupported(live.operators);
  for (const LiveOperator &op : live.operators)
    importOperator(op, scope, context);
}

} // namespace doppio::frontend::caffe2
