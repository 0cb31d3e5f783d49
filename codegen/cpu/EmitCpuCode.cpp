#include "codegen/Passes.h"
#include "codegen/cpu/EntryEmitter.h"
#include "ir/Error.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {
#define GEN_PASS_DEF_EMITCPUCODE
#include "codegen/Passes.h.inc"

static SmallVector<std::string> namesIn(ArrayAttr attributes, size_t count, StringRef prefix) {
  SmallVector<std::string> names;
  for (size_t i = 0; i < count; ++i) {
    auto name = attributes ? cast<DictionaryAttr>(attributes[i]).getAs<StringAttr>(kNameAttribute)
                           : nullptr;
    names.push_back(name ? name.str() : (prefix + Twine(i)).str());
  }
  return names;
}

static void emitModule(ModuleOp module) {
  Manifest manifest;
  for (StateOp state : module.getOps<StateOp>())
    manifest.addState(state.getSymName(), state.getName(), state.getInitial());
  for (func::FuncOp entry : llvm::to_vector(module.getOps<func::FuncOp>())) {
    if (!entry.getBody().hasOneBlock())
      fail("the function '{0}' must have one block", entry.getName());
    Functions functions(entry);
    std::string plan = emitPlan(functions, entry).getName().str();
    std::string run = emitRun(functions, entry, manifest).getName().str();
    manifest.entries.push_back({entry.getName().str(), entry.getFunctionType(),
                                namesIn(entry.getArgAttrsAttr(), entry.getNumArguments(), "input"),
                                namesIn(entry.getResAttrsAttr(), entry.getNumResults(), "result"),
                                plan, run});
    entry.erase();
  }
  for (StateOp state : llvm::make_early_inc_range(module.getOps<StateOp>()))
    state.erase();
  manifest.attachTo(module);
}

namespace {
struct EmitCpuCode : impl::EmitCpuCodeBase<EmitCpuCode> {
  void runOnOperation() override {
    try {
      emitModule(getOperation());
    } catch (const ModelError &error) {
      emitError(getOperation().getLoc(), error.what());
      signalPassFailure();
    }
  }
};
} // namespace
} // namespace doppio::codegen
