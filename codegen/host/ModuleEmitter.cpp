#include "codegen/host/EntryEmitter.h"
#include "ir/Carry.h"
#include "ir/Error.h"
#include "ir/Storage.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::codegen {

static SmallVector<std::string> namesIn(ArrayAttr attributes, size_t count, StringRef prefix) {
  SmallVector<std::string> names;
  for (size_t i = 0; i < count; ++i) {
    auto name = attributes ? cast<DictionaryAttr>(attributes[i]).getAs<StringAttr>(kNameAttribute)
                           : nullptr;
    names.push_back(name ? name.str() : (prefix + Twine(i)).str());
  }
  return names;
}

/// The function of `doppio_rt_entry` that has this name.
static func::FuncOp emitFirstSizes(Functions &functions, func::FuncOp entry,
                                   ArrayRef<CarriedTensor> carried) {
  Type pointer = pointerType(entry.getContext());
  func::FuncOp function =
      functions.add(entry.getName() + ".first_sizes", {pointer, pointer}, {}, entry.getLoc());
  std::unique_ptr<Nest> nest =
      functions.open(function, [&](Nest &) { return function.getArgument(0); });
  nest->trackOverflow();
  int64_t next = 0;
  for (const CarriedTensor &tensor : carried)
    for (const Size &size : tensor.firstSizes)
      store(*nest, {function.getArgument(1), Element::I64}, next++, nest->evaluate(size));
  nest->create<func::ReturnOp>();
  return function;
}

static void listCarried(Manifest &manifest, ArrayRef<CarriedTensor> carried) {
  SmallVector<Manifest::Carried> list;
  for (const CarriedTensor &tensor : carried) {
    if (llvm::any_of(manifest.states,
                     [&](const Manifest::State &state) { return state.name == tensor.name; }))
      fail("the input '{0}' cannot be carried, since other state has that name", tensor.name);
    TensorSpec spec = toModelOrder(specOf(tensor.input), tensor.outerAxis);
    list.push_back({tensor.name.str(), spec.toType(tensor.input.getContext()), tensor.outerAxis});
  }
  if (!manifest.entries.empty() && list != manifest.carried)
    fail("all entries must carry the same tensors, with the same types");
  manifest.carried = std::move(list);
}

static Size bytesPerThread(func::FuncOp entry) {
  std::optional<Size> most;
  entry.walk([&](LoopOp loop) {
    if (loop.getParallel())
      most = most ? max(*most, arenaBytesOf(loop)) : arenaBytesOf(loop);
  });
  return most.value_or(0);
}

static void emitEntry(func::FuncOp entry, Manifest &manifest, DeviceMaker deviceFor) {
  if (!entry.getBody().hasOneBlock())
    fail("the function '{0}' must have one block", entry.getName());
  SmallVector<CarriedTensor> carried = carriedBy(entry);
  listCarried(manifest, carried);
  Functions functions(entry);
  Manifest::Entry described{
      .name = entry.getName().str(),
      .type = entry.getFunctionType(),
      .inputs = namesIn(entry.getArgAttrsAttr(), entry.getNumArguments() - carried.size(), "input"),
      .results = namesIn(entry.getResAttrsAttr(), entry.getNumResults() - carried.size(), "result"),
      .plan = emitPlan(functions, entry).getName().str(),
      .run = emitRun(functions, *deviceFor(functions, entry), entry, manifest).getName().str(),
      .firstSizes =
          carried.empty() ? "" : emitFirstSizes(functions, entry, carried).getName().str(),
      .appends = llvm::map_to_vector(carried, [](const CarriedTensor &x) { return x.isAppended; }),
      .arenaBytes = arenaBytesOf(entry),
      .bytesPerThread = bytesPerThread(entry)};
  manifest.entries.push_back(std::move(described));
}

/// Whether kernels only look up rows of it.
static bool isTable(ConstantOp constant) {
  auto isLookUp = [](OpOperand &use) {
    return isa<GatherOp>(use.getOwner()) && use.getOperandNumber() == 0;
  };
  return !constant->use_empty() && llvm::all_of(constant->getUses(), [&](OpOperand &use) {
    auto kernel = dyn_cast<KernelOp>(use.getOwner());
    return kernel &&
           llvm::all_of(kernel.getBody()->getArgument(use.getOperandNumber()).getUses(), isLookUp);
  });
}

static void emitEntries(ModuleOp module, DeviceMaker deviceFor) {
  Manifest manifest;
  for (StateOp state : module.getOps<StateOp>())
    manifest.addState(state.getSymName(), state.getName(), state.getInitial());
  module.walk([&](ConstantOp constant) {
    if (isTable(constant))
      manifest.addWeight(constant.getValue());
  });
  manifest.coldBytes = manifest.weightBytes;
  for (func::FuncOp entry : llvm::to_vector(module.getOps<func::FuncOp>())) {
    emitEntry(entry, manifest, deviceFor);
    entry.erase();
  }
  for (StateOp state : llvm::make_early_inc_range(module.getOps<StateOp>()))
    state.erase();
  manifest.attachTo(module);
}

LogicalResult emitModule(ModuleOp module, DeviceMaker deviceFor) {
  try {
    emitEntries(module, deviceFor);
    return success();
  } catch (const ModelError &error) {
    return emitError(module.getLoc(), error.what());
  }
}

} // namespace doppio::codegen
