#include "frontend/onnx/FindRefusals.h"

#include "frontend/EntryBuilder.h"
#include "frontend/onnx/GraphInputs.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/Names.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/Scope.h"
#include "ir/Allowance.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

/// The type of an input that can stand for a value which was not imported. An operator may need to
/// know the values of integers and of short lists, or a size that the file only names, so a
/// stand-in for those could be refused where the real value would not.
static std::optional<TensorSpec> standInFor(const proto::ValueInfo &value,
                                            const Shape &inputSizes) {
  Summary::Tensor declared = declaredTensor(value);
  std::optional<Element> element = parseElement(declared.element);
  if (!element || !isFloat(*element) || !declared.sizes || declared.sizes->size() < 2)
    return std::nullopt;
  TensorSpec spec{*element, {}};
  for (const std::optional<Size> &size : *declared.sizes) {
    if (!size || !(size->isStatic() || llvm::is_contained(inputSizes, *size)))
      return std::nullopt;
    spec.shape.push_back(*size);
  }
  return spec;
}

/// One that fails stays undefined.
static void importInitializers(const proto::Graph &graph, const Schedule &schedule, Scope &scope) {
  auto tryImport = [&](const llvm::DenseSet<StringRef> &names) {
    try {
      scope.importGraph(graph, {.live = names});
      return true;
    } catch (const ModelError &) {
      return false;
    }
  };
  if (!tryImport(schedule.live))
    for (const proto::Tensor &tensor : graph.initializer())
      if (!scope.find(tensor.name()) && !Allowance::of(scope.builder().context()).isOverdrawn())
        tryImport({tensor.name()});
}

static void tryNode(const proto::Node &node, const Schedule &schedule, Scope &scope,
                    Refusals &refusals) {
  if (Allowance::of(scope.builder().context()).isOverdrawn() ||
      !llvm::all_of(namesReadBy(node), [&](StringRef name) { return scope.find(name); })) {
    ++refusals.untried;
    return;
  }
  try {
    scope.importNode(node, schedule);
  } catch (const ModelError &error) {
    refusals.add(nodeName(node), operatorName(node), error.what());
  }
}

Refusals findRefusals(std::unique_ptr<llvm::MemoryBuffer> file, const ImportOptions &options) {
  proto::Model model = parseModel(std::move(file));
  const proto::Graph &graph = model.graph();
  Schedule schedule = options.outputs.empty()
                          ? Schedule::of(graph)
                          : Schedule::of(graph, llvm::to_vector_of<StringRef>(options.outputs));
  Functions functions(model);
  TensorReader tensors(model, options);

  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  EntryBuilder entry(context);
  auto asItIs = [](StringRef, const Value &value) { return value; };
  Resources resources{model,  functions,         tensors,
                      asItIs, options.weightFor, *entry.builder().opBuilder().getBlock()};
  Scope scope(resources, entry.builder());
  // The first typing finds the axes that share a name, which are then taken to be equal.
  InputTypes given(options);
  SizeNames sizes;
  typeInputs(graph, given, sizes);
  sizes.trustAll();
  Shape inputSizes;
  for (const auto &[name, spec] : typeInputs(graph, given, sizes)) {
    scope.define(name, entry.addInput(name, spec));
    inputSizes.append(spec.shape);
  }
  importInitializers(graph, schedule, scope);

  llvm::StringMap<const proto::ValueInfo *> declared;
  for (const auto *values : {&graph.output(), &graph.value_info()})
    for (const proto::ValueInfo &value : *values)
      declared[value.name()] = &value;
  Refusals refusals;
  for (const proto::Node *node : schedule.nodes) {
    if (functions.find(*node) || Operators::all().find(operatorName(*node)))
      tryNode(*node, schedule, scope, refusals);
    for (const std::string &name : node->output())
      if (declared.contains(name) && !scope.find(name))
        if (std::optional<TensorSpec> spec = standInFor(*declared.at(name), inputSizes))
          scope.define(name, entry.addInput(name, *spec));
  }
  return refusals;
}

} // namespace doppio::frontend::onnx
