#include "codegen/library/MachineCode.h"

#include "codegen/Backend.h"
#include "codegen/cpu/Target.h"
#include "ir/Error.h"
#include "ir/Gpu.h"
#include "ir/Tiling.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace doppio::codegen {

/// AArch64's scheduler hoists the loads of a full tile until its accumulators spill. LLVM's only
/// switch for it holds for the whole process, and can be set once.
static void keepInstructionOrder() {
  cl::Option *option = cl::getRegisteredOptions().lookup("enable-misched");
  if (option && !option->getNumOccurrences())
    option->addOccurrence(0, option->ArgStr, "false");
}

/// The baseline CPU with the listed features: a named one would bring features that the runtime
/// does not check for.
static std::unique_ptr<TargetMachine> makeMachine(net::CpuAttr cpu) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  Triple triple(cpu.getTriple());
  std::string error, features;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    fail("the target '{0}' is not supported", cpu.getTriple());
  if (triple.isAArch64())
    keepInstructionOrder();
  for (StringRef feature : featuresOf(cpu))
    features += (features.empty() ? "+" : ",+") + feature.str();
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, baselineCpu(cpu.getTriple()), features, TargetOptions(),
                                  Reloc::PIC_, std::nullopt, CodeGenOptLevel::Default));
}

std::unique_ptr<Module> translateToLlvm(mlir::ModuleOp source, const Manifest &manifest,
                                        StringRef name, Variant variant, LLVMContext &context) {
  std::optional<Ptx> ptx = isForGpu(source) ? std::optional(takePtx(source)) : std::nullopt;
  std::unique_ptr<Module> module = mlir::translateModuleToLLVMIR(source, context, name);
  if (!module)
    fail("the module cannot be translated to LLVM IR");
  if (ptx)
    addDeviceCode(*module, *ptx);
  addDescriptors(*module, manifest, source, name, variant);
  return module;
}

void writeMachineCode(Module &module, net::CpuAttr cpu, CodeFormat format, raw_pwrite_stream &os) {
  std::unique_ptr<TargetMachine> machine = makeMachine(cpu);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  std::string vectorBits = std::to_string(8 * cpu.getVectorBytes());
  for (Function &function : module) {
    function.setDoesNotThrow();
    // For debuggers and profilers.
    function.setUWTableKind(UWTableKind::Async);
    function.addFnAttr("tune-cpu", cpu.getName());
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
    function.addFnAttr("no-builtins");
    // A large frame must not step over the guard page of a stack that is too small.
    function.addFnAttr("probe-stack", "inline-asm");
  }
  optimize(module, *machine);

  if (format == CodeFormat::LlvmIr)
    return module.print(os, nullptr);
  writeCode(module, *machine,
            format == CodeFormat::Object ? CodeGenFileType::ObjectFile
                                         : CodeGenFileType::AssemblyFile,
            os);
}

void writeMachineCode(mlir::ModuleOp source, StringRef name, CodeFormat format,
                      raw_pwrite_stream &os) {
  LLVMContext context;
  writeMachineCode(*translateToLlvm(source, Manifest::of(source), name, {}, context),
                   targetOf(source), format, os);
}

} // namespace doppio::codegen
