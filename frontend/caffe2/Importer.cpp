#include "frontend/caffe2/Importer.h"

#include "frontend/EntryBuilder.h"
#include "frontend/Files.h"
#include "frontend/caffe2/Differentiation.h"
#include "frontend/caffe2/FindRefusals.h"
#include "frontend/caffe2/Interface.h"
#include "frontend/caffe2/Operators.h"
#include "ir/Allowance.h"
#include "ir/Limits.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

Nets parseNets(ModelFiles files, const ImportOptions &options) {
  auto parse = files.format == Format::Caffe2Plan ? parsePlan : parseNet;
  size_t bytes = files.model->getBufferSize() + (files.init ? files.init->getBufferSize() : 0);
  Nets nets{.net = parse(std::exchange(files.model, nullptr)->getBuffer(), options.warn),
            .storedBytes = static_cast<int64_t>(bytes)};
  std::string subject = "--init " + options.init;
  auto warn = [&](StringRef message) { options.warn((subject + ": " + message).str()); };
  if (files.init)
    about(subject, [&] { nets.init = parseNet(files.init->getBuffer(), warn); });
  return nets;
}

/// A small init net may rightly fill large weights, which then count as partly stored. Throws,
/// before any is filled, if there is no room for them.
static int64_t creditForFills(ArrayRef<LiveOperator> operators, int64_t storedBytes) {
  constexpr double kFilledPerStoredByte = 8;
  double bytes = 0;
  tryInit(operators, storedBytes, [&](StringRef, const std::optional<TensorSpec> &spec) {
    bytes += spec && isStatic(spec->shape) ? spec->bytes().estimate() : 0;
  });
  // What the files hold is in memory already.
  requireRoom(std::max(bytes - static_cast<double>(storedBytes), 0.0), "the blobs that it fills");
  return static_cast<int64_t>(bytes / kFilledPerStoredByte);
}

/// Binds a blob of `scope` to what the init net has left in it.
static void adopt(StringRef name, Scope &init, bool isState, Scope &scope, EntryBuilder &entry,
                  const ImportOptions &options) {
  const Blob *blob = init.find(name);
  if (const auto *opaque = std::get_if<Opaque>(blob))
    return scope.write(name, *opaque);
  const auto *filled = std::get_if<Array>(blob);
  Array array = filled ? *filled : evaluate(init.read(name), "the blob '" + name + "'");
  scope.write(name, isState ? entry.addState(name, array)
                            : entry.builder().weight(name, options.weightFor(name, array)));
}

static void importMainNet(const Interface &interface, Scope &scope, EntryBuilder &entry,
                          const ImportOptions &options) {
  auto addVariables = [&](const Names &names) {
    for (StringRef name : names)
      scope.write(name, entry.addVariable(name, scope.read(name)));
  };
  Context context{.phase = Phase::EachCall, .warn = options.warn};
  addVariables(interface.variablesOnEntry);
  for (const LiveOperator &live : interface.operators) {
    importOperator(live, scope, context);
    addVariables(interface.variablesAfter.lookup(live.op));
    for (StringRef name : live.op->outputs)
      if (const auto *tensor = std::get_if<Tensor>(scope.find(name));
          tensor && !isVariableName(name))
        options.noteValue(name, tensor->value());
  }
  for (StringRef name : options.objectives)
    entry.addObjective(name, scope.read(name));
}

/// Of the outputs that the user has not named, those that hold no tensor are left out.
static void addResults(const Interface &interface, Scope &scope, EntryBuilder &entry,
                       const ImportOptions &options) {
  bool inWorkspace = options.workspace != Workspace::None;
  for (StringRef name : interface.outputs) {
    if (inWorkspace && !scope.holdsTensor(name))
      continue;
    if (const auto *unsure = std::get_if<Unsure>(scope.find(name)); unsure && inWorkspace) {
      entry.addResult(name, unsure->value);
      entry.addResult((name + " (written)").str(), unsure->isWritten);
    } else if (!options.outputs.empty() || !std::get_if<Opaque>(scope.find(name))) {
      entry.addResult(name, scope.read(name));
    }
  }
}

mlir::OwningOpRef<mlir::ModuleOp> importModel(mlir::MLIRContext &context, ModelFiles files,
                                              const ImportOptions &options) {
  auto [net, init, storedBytes] = parseNets(std::move(files), options);
  Interface interface(net, init, options);
  Names fromInit = interface.weights;
  fromInit.insert_range(interface.state);
  LivePart liveInit(init, fromInit);
  requireSupported(to_vector(llvm::concat<LiveOperator>(liveInit.operators, interface.operators)));
  interface.requireTypes(options);

  EntryBuilder entry(context);
  Scope initScope(entry.builder()), scope(entry.builder());
  for (const Interface::Input &input : interface.inputs)
    scope.write(input.name, entry.addInput(input.name, *input.type));
  about("--init " + options.init, [&] {
    Allowance::of(&context).cover(storedBytes + creditForFills(liveInit.operators, storedBytes));
    Context once{.phase = Phase::Init, .warn = options.warn};
    for (const LiveOperator &op : liveInit.operators)
      importOperator(op, initScope, once);
    for (StringRef name : fromInit)
      adopt(name, initScope, interface.state.contains(name), scope, entry, options);
  });
  importMainNet(interface, scope, entry, options);
  addResults(interface, scope, entry, options);
  for (StringRef name : interface.state)
    if (initScope.holdsTensor(name))
      entry.writeState(name, scope.read(name));
  return entry.finish();
}

} // namespace doppio::frontend::caffe2
