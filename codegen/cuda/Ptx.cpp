#include "codegen/cuda/Ptx.h"

#include "codegen/Backend.h"
#include "ir/Error.h"
#include "ir/Gpu.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "runtime/Embedded.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace doppio::codegen {

static constexpr StringLiteral kTriple = "nvptx64-nvidia-cuda";
/// The first that has atomic sums of doubles, and whose threads can wait for each other in a warp.
static constexpr int64_t kOldestCapability = 70;

static const Target &nvptx() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  std::string error;
  return *TargetRegistry::lookupTarget(Triple(kTriple), error);
}

int64_t capabilityOf(StringRef gpu) {
  if (runtime::deviceLibrary().empty())
    fail("this doppio was built without the CUDA toolkit, and so has no CUDA target");
  std::unique_ptr<MCSubtargetInfo> known(nvptx().createMCSubtargetInfo(Triple(kTriple), "", ""));
  int64_t capability = 0;
  if (!known->isCPUStringValid(gpu) || gpu.drop_front(3).getAsInteger(10, capability) ||
      capability < kOldestCapability)
    fail("'{0}' is not a known GPU; some that are: sm_70, sm_75, sm_80, sm_86, sm_89, sm_90", gpu);
  return capability;
}

/// The element emitter calls the C library's functions, which libdevice has under other names.
static void linkDeviceLibrary(Module &module) {
  bool callsLibrary = false;
  for (Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic()) {
      // libdevice's usual square root approximates.
      if (function.getName() == "__nv_sqrtf")
        function.setName("__nv_fsqrt_rn");
      else if (!function.getName().starts_with("__nv_"))
        function.setName("__nv_" + function.getName().str());
      callsLibrary = true;
    }
  if (!callsLibrary)
    return;
  Expected<std::unique_ptr<Module>> library =
      getLazyBitcodeModule({runtime::deviceLibrary(), "libdevice"}, module.getContext());
  if (!library)
    fail("libdevice cannot be read: {0}", toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded))
    fail("libdevice cannot be linked");
  for (Function &function : module)
    if (!function.isDeclaration() && function.getCallingConv() != CallingConv::PTX_Kernel)
      function.setLinkage(GlobalValue::InternalLinkage);
}

Ptx takePtx(mlir::ModuleOp source) {
  std::optional<Gpu> gpu = Gpu::of(source);
  auto found = source.getOps<mlir::gpu::GPUModuleOp>();
  if (!gpu || found.empty())
    fail("the module has no kernels for a GPU; compile with --target cuda");
  mlir::OwningOpRef<mlir::gpu::GPUModuleOp> kernels(*found.begin());
  kernels.get()->remove();
  std::string name = "sm_" + std::to_string(gpu->capability);
  Ptx ptx{.capability = capabilityOf(name)};
  for (auto function : kernels->getOps<mlir::LLVM::LLVMFuncOp>())
    if (!function.isExternal())
      ptx.kernels.push_back(function.getName().str());

  std::unique_ptr<TargetMachine> machine(
      nvptx().createTargetMachine(Triple(kTriple), name, "", TargetOptions(), std::nullopt,
                                  std::nullopt, CodeGenOptLevel::Default));
  LLVMContext context;
  std::unique_ptr<Module> module = mlir::translateModuleToLLVMIR(*kernels, context, "kernels");
  if (!module)
    fail("the kernels cannot be translated to LLVM IR");
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  linkDeviceLibrary(*module);
  optimize(*module, *machine);

  SmallString<0> text;
  raw_svector_ostream os(text);
  writeCode(*module, *machine, CodeGenFileType::AssemblyFile, os);
  if (size_t external = text.find(".extern .func"); external != StringRef::npos)
    fail("internal error: a kernel calls a function that nothing defines: {0}",
         text.substr(external).split('\n').first);
  ptx.text = text.str();
  return ptx;
}

} // namespace doppio::codegen
