#include "frontend/Import.h"

#include "frontend/Files.h"
#include "frontend/MlirNesting.h"
#include "frontend/ModelFiles.h"
#include "frontend/Weights.h"
#include "frontend/caffe2/Importer.h"
#include "frontend/onnx/Importer.h"
#include "ir/Allowance.h"
#include "ir/Error.h"
#include "ir/Ops.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using llvm::MemoryBuffer;

namespace doppio::frontend {

namespace {
/// Keeps the first error that MLIR reports while this lives.
class FirstDiagnostic {
public:
  explicit FirstDiagnostic(MLIRContext &context)
      : handler(&context, [this](Diagnostic &diagnostic) { note(diagnostic); }) {}

  const std::string &message() const { return text; }

private:
  void note(Diagnostic &diagnostic) {
    if (!text.empty() || diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    if (auto place = dyn_cast<FileLineColLoc>(diagnostic.getLocation()))
      text = llvm::formatv("line {0}, column {1}: ", place.getLine(), place.getColumn());
    text += diagnostic.str();
  }

  std::string text;
  ScopedDiagnosticHandler handler;
};
} // namespace

/// One number can stand for a constant of any size, and MLIR verifies only the types of results.
static void checkTensors(ModuleOp module, Allowance &allowance) {
  SmallVector<ElementsAttr> constants;
  SetVector<RankedTensorType> types;
  AttrTypeWalker walker;
  walker.addWalk([&](ElementsAttr constant) { constants.push_back(constant); });
  walker.addWalk([&](RankedTensorType type) { types.insert(type); });
  module.walk([&](Operation *op) { walker.walk(op->getAttrDictionary()); });
  for (RankedTensorType type : types)
    if (toElement(type.getElementType()))
      TensorSpec::of(type).toType(module.getContext());
  for (ElementsAttr constant : constants) {
    allowance.spendConstant(constant.getShapedType());
    // This compares its bytes with its type. Printed IR may have left them out.
    auto resource = dyn_cast<DenseResourceElementsAttr>(constant);
    if (resource && resource.getRawHandle().getBlob())
      Array::from(constant);
  }
}

static OwningOpRef<ModuleOp> parseMlir(MLIRContext &context, const MemoryBuffer &file,
                                       const ImportOptions &options) {
  if (!options.inputs.empty() || !options.outputs.empty())
    fail("an MLIR module has its inputs and results already: --input and --output do not apply");
  if (options.typeOfExample)
    fail("an MLIR module has its inputs' types already: --inputs-like does not apply");
  context.loadDialect<net::NetDialect>();
  // The lexer needs a zero byte at the end, which a mapped file may lack.
  StringRef content = asText(file.getBuffer()).value_or(file.getBuffer());
  if (!isBytecode(file))
    checkNesting(content);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(content, options.model), {});
  FirstDiagnostic error(context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  // MLIR's own flags elide the matrices of tiles too, and then nothing parses.
  if (!module && content.contains("dense_resource<__elided__>"))
    fail("{0}; the weights are elided from this IR, so print it with --keep-weights",
         error.message());
  if (!module)
    fail("{0}", error.message());
  Allowance &allowance = Allowance::of(&context);
  allowance.cover(std::ssize(content));
  checkTensors(*module, allowance);
  return module;
}

static OwningOpRef<ModuleOp> readModel(MLIRContext &context, const ImportOptions &options) {
  ModelFiles files(options);
  if (files.format == Format::Mlir)
    return parseMlir(context, *files.model, options);

  OwningOpRef<ModuleOp> module = files.format == Format::Onnx
                                     ? onnx::importModel(context, std::move(files.model), options)
                                     : caffe2::importModel(context, std::move(files), options);
  FirstDiagnostic error(context);
  if (failed(verify(*module)))
    fail("internal error: the imported module is not valid: {0}", error.message());
  return module;
}

OwningOpRef<ModuleOp> importModel(MLIRContext &context, const ImportOptions &options) {
  if (options.weights.empty())
    return readModel(context, options);
  auto aboutWeights = [&](function_ref<void()> action) {
    about("--weights " + options.weights, action);
  };
  std::optional<GivenWeights> given;
  aboutWeights([&] { given.emplace(options.weights); });
  ImportOptions own = options;
  own.weightFor = [&](StringRef name, const Array &stored) {
    Array array = stored;
    aboutWeights([&] { array = given->take(name, stored); });
    return array;
  };
  OwningOpRef<ModuleOp> module = readModel(context, own);
  aboutWeights([&] { given->applyTo(*module); });
  return module;
}

} // namespace doppio::frontend
