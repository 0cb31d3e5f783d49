#include "frontend/caffe2/Importer.h"

#include "frontend/EntryBuilder.h"
#include "frontend/Files.h"
#include "frontend/caffe2/Interface.h"
#include "frontend/caffe2/Operators.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

/// Unmaps the file, so that the weights are in memory once.
static Net parseAndClose(std::unique_ptr<MemoryBuffer> file) { return parseNet(file->getBuffer()); }

/// Binds a blob of `scope` to what the init net has left in it.
static void adopt(StringRef name, const Blob &blob, bool isState, Scope &scope,
                  EntryBuilder &entry) {
  if (const auto *opaque = std::get_if<Opaque>(&blob))
    return scope.write(name, *opaque);
  const auto *filled = std::get_if<Array>(&blob);
  Array array = filled ? *filled : evaluate(std::get<Tensor>(blob), "the blob '" + name + "'");
  scope.write(name, isState ? entry.addState(name, array) : entry.builder().weight(name, array));
}

/// Of the outputs that the user has not named, those that hold no tensor are left out.
static void addResults(const Interface &interface, Scope &scope, EntryBuilder &entry,
                       const ImportOptions &options) {
  for (StringRef name : interface.outputs)
    if (!options.outputs.empty() || scope.holdsTensor(name))
      entry.addResult(name, scope.read(name));
}

mlir::OwningOpRef<mlir::ModuleOp> importModel(mlir::MLIRContext &context,
                                              std::unique_ptr<MemoryBuffer> file,
                                              std::unique_ptr<MemoryBuffer> initFile,
                                              const ImportOptions &options) {
  std::string initLabel = "--init " + options.init;
  Net net = parseAndClose(std::move(file)), init;
  if (initFile)
    about(initLabel, [&] { init = parseAndClose(std::move(initFile)); });

  Interface interface(net, init, options);
  Names fromInit = interface.weights;
  fromInit.insert_range(interface.state);
  LivePart liveInit(init, fromInit);
  requireSupported(
      to_vector(llvm::concat<const Operator *>(liveInit.operators, interface.operators)));
  interface.requireTypes(!options.init.empty());

  EntryBuilder entry(context);
  Scope initScope(entry.builder()), scope(entry.builder());
  for (const Interface::Input &input : interface.inputs)
    scope.write(input.name, entry.addInput(input.name, *input.type));
  about(initLabel, [&] {
    importOperators(liveInit.operators, initScope, Phase::Init, options.warn);
    for (StringRef name : fromInit)
      adopt(name, *initScope.find(name), interface.state.contains(name), scope, entry);
  });
  importOperators(interface.operators, scope, Phase::EachCall, options.warn);
  addResults(interface, scope, entry, options);
  for (StringRef name : interface.state)
    if (initScope.holdsTensor(name))
      entry.writeState(name, scope.read(name));
  return entry.finish();
}

} // namespace doppio::frontend::caffe2
