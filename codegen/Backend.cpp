#include "codegen/Backend.h"

#include "ir/Error.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace doppio::codegen {

/// A CPU's kernels come vectorised, unrolled and hoisted. LLVM's own lists would take three times
/// as long, and gain nothing.
static constexpr StringLiteral kCpuPasses =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),instsimplify,simplifycfg)";

void optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager calls;
  ModuleAnalysisManager modules;
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.LoopUnrolling = false;
  PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);

  // A GPU's need the full list: it narrows divisions to 32 bits, and finds which pointers are
  // shared and which loads are aligned.
  ModulePassManager passes;
  if (machine.getTargetTriple().isNVPTX())
    passes = builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2);
  else
    cantFail(builder.parsePassPipeline(passes, kCpuPasses));
  passes.run(module, modules);
}

void writeCode(Module &module, TargetMachine &machine, CodeGenFileType type,
               raw_pwrite_stream &os) {
  legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, os, nullptr, type))
    fail("LLVM cannot write code for '{0}'", machine.getTargetTriple().str());
  passes.run(module);
}

} // namespace doppio::codegen
