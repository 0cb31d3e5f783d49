#include "frontend/onnx/Importer.h"

#include "frontend/EntryBuilder.h"
#include "frontend/onnx/Coverage.h"
#include "frontend/onnx/GraphInputs.h"
#include "frontend/onnx/LossyExport.h"
#include "frontend/onnx/ModelFile.h"
#include "frontend/onnx/Names.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/Scope.h"
#include "ir/Allowance.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

static void warnOfNewerOpset(const proto::Model &model, const ImportOptions &options) {
  for (const proto::Opset &opset : model.opset_import())
    if (canonicalDomain(opset.domain()).empty() && opset.version() > Operators::kNewestOpset)
      options.warn(llvm::formatv("the model uses version {0} of the operator set; its operators "
                                 "are read as those of version {1}",
                                 opset.version(), Operators::kNewestOpset)
                       .str());
}

static Schedule scheduleFor(const proto::Graph &graph, llvm::ArrayRef<StringRef> outputs,
                            const ImportOptions &options) {
  std::vector<StringRef> wanted(outputs);
  wanted.insert(wanted.end(), options.objectives.begin(), options.objectives.end());
  wanted.insert(wanted.end(), options.variables.begin(), options.variables.end());
  requireValues(graph, outputs, "return");
  requireValues(graph, llvm::to_vector_of<StringRef>(options.objectives), "differentiate",
                "; to add a loss that it lacks, give --loss-fn");
  requireValues(graph, llvm::to_vector_of<StringRef>(options.variables), "take a gradient for");
  return Schedule::of(graph, wanted);
}

namespace {
struct Source {
  const proto::Model &model;
  const Functions &functions;
  const Schedule &schedule;
  llvm::ArrayRef<StringRef> outputs;
  TensorReader &tensors;
  const ImportOptions &options;
};
} // namespace

/// Returns what to warn of.
static std::vector<std::string> fillEntry(EntryBuilder &entry, const Source &source,
                                          SizeNames &sizes) {
  const proto::Graph &graph = source.model.graph();
  const ImportOptions &options = source.options;
  auto label = [&](StringRef name, Value value) {
    if (llvm::is_contained(options.variables, name))
      value = entry.addVariable(name, value.tensor("'" + name + "'"));
    if (llvm::is_contained(options.objectives, name))
      entry.addObjective(name, value.tensor("'" + name + "'"));
    if (const Tensor *tensor = value.asTensor())
      options.noteValue(name, tensor->value());
    return value;
  };
  Resources resources{source.model, source.functions,  source.tensors,
                      label,        options.weightFor, *entry.builder().opBuilder().getBlock()};
  Scope scope(resources, entry.builder());
  for (const auto &[name, spec] : typeInputs(graph, InputTypes(options), sizes))
    scope.define(name, entry.addInput(name, spec));
  scope.importGraph(graph, source.schedule);
  for (StringRef name : source.outputs)
    entry.addResult(name, scope.lookup(name).tensor("the output '" + name + "'"));
  if (!options.trains)
    return {};
  return describeLossyExport(graph, source.schedule, scope, options.trains);
}

/// Imports the graph on trial, with a symbol for each axis, to see which of them meet.
static SizeNames findEqualSizes(const Source &source) {
  SizeNames sizes;
  typeInputs(source.model.graph(), InputTypes(source.options), sizes);
  while (sizes.areAmbiguous()) {
    mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
    EntryBuilder trial(context);
    mlir::Block &entry = *trial.builder().opBuilder().getBlock();
    try {
      fillEntry(trial, source, sizes);
      sizes.learnFrom(entry);
      break;
    } catch (const ModelError &) {
      if (Allowance::of(&context).isOverdrawn())
        throw;
      // It may have lacked an equality. If not, the real import reports the fault.
      if (!sizes.learnFrom(entry))
        sizes.trustAll();
    }
  }
  return sizes;
}

mlir::OwningOpRef<mlir::ModuleOp> importModel(mlir::MLIRContext &context,
                                              std::unique_ptr<llvm::MemoryBuffer> file,
                                              const ImportOptions &options) {
  proto::Model model = parseModel(std::move(file));
  const proto::Graph &graph = model.graph();
  warnOfNewerOpset(model, options);

  std::vector<StringRef> outputs(options.outputs.begin(), options.outputs.end());
  if (outputs.empty())
    outputs = outputNames(graph);
  if (outputs.empty() && options.objectives.empty())
    fail("the model declares no outputs; name the values to return with --output");
  Functions functions(model);
  Schedule schedule = scheduleFor(graph, outputs, options);
  requireSupported(schedule, functions);

  TensorReader tensors(model, options);
  Source source{model, functions, schedule, outputs, tensors, options};
  SizeNames sizes = findEqualSizes(source);
  EntryBuilder entry(context);
  for (const std::string &warning : fillEntry(entry, source, sizes))
    options.warn(warning);
  return entry.finish();
}

} // namespace doppio::frontend::onnx
