#include "codegen/library/LibraryWriter.h"

#include "codegen/library/Description.h"
#include "codegen/library/Link.h"
#include "codegen/library/MachineCode.h"
#include "codegen/library/WeightsSection.h"
#include "ir/Gpu.h"
#include "ir/Tiling.h"
#include "llvm/IR/Module.h"

#include <malloc.h>

using namespace llvm;

namespace doppio::codegen {

void LibraryWriter::add(mlir::ModuleOp module) {
  weights.add(Manifest::of(module));
  variants.push_back(module);
  // The heap may still hold the pages that the weights were freed from.
  malloc_trim(0);
}

static SmallString<0> objectOf(Module &module, mlir::ModuleOp source) {
  SmallString<0> object;
  raw_svector_ostream os(object);
  writeMachineCode(module, targetOf(source), CodeFormat::Object, os);
  return object;
}

SmallString<0> LibraryWriter::compileVariant(size_t index) {
  mlir::ModuleOp source = variants[index];
  Manifest manifest = Manifest::of(source);
  weights.relocate(index, source, manifest);
  LLVMContext context;
  std::unique_ptr<Module> module =
      translateToLlvm(source, manifest, name, {index, variants.size()}, context);
  // The application's linker may put the weights more than 2 GB from the code.
  if (linkage == Linkage::Static && Triple(targetOf(source).getTriple()).isX86())
    module->getNamedGlobal(kWeightsSymbol)->setCodeModel(CodeModel::Large);
  return objectOf(*module, source);
}

SmallString<0> LibraryWriter::compileCommonData() {
  LLVMContext context;
  Module module(name, context);
  addDescription(module, name, linkage, variants, weights.bytes());
  addWeightsPlaceholder(module, weights);
  return objectOf(module, variants.front());
}

void LibraryWriter::finish(raw_ostream &os, function_ref<void(StringRef, double)> progress) {
  constexpr double kBeforeLinking = 0.9;
  weights.layOut();
  SmallVector<SmallString<0>> objects;
  for (size_t index = 0; index < variants.size(); ++index) {
    progress("machine code",
             kBeforeLinking * static_cast<double>(index) / static_cast<double>(variants.size()));
    objects.push_back(compileVariant(index));
  }
  progress("link", kBeforeLinking);
  objects.push_back(compileCommonData());
  mlir::ModuleOp first = variants.front();
  LinkInputs inputs{Triple(targetOf(first).getTriple()), isForGpu(first), objects, weights,
                    scratchFolder};
  if (linkage == Linkage::Static)
    linkStatic(inputs, name, os);
  else
    linkShared(inputs, os);
}

} // namespace doppio::codegen
