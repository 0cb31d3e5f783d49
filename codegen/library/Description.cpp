#include "codegen/library/Description.h"

#include "Version.h"
#include "codegen/cpu/Target.h"
#include "codegen/library/Manifest.h"
#include "ir/Gpu.h"
#include "ir/Symbols.h"
#include "ir/Tiling.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/EndianStream.h"

using namespace llvm;

namespace doppio::codegen {

static std::string asUtf8(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static json::Value describeSize(const Size &size) {
  return size.isStatic() ? json::Value(size.value()) : asUtf8(shownName(size));
}

static json::Value describeTensor(StringRef name, mlir::Type type) {
  TensorSpec spec = TensorSpec::of(type);
  json::Array sizes(map_range(spec.shape, describeSize));
  transform(spec.shape, spec.shape.begin(), withoutTwins);
  return json::Object{{"name", asUtf8(name)},
                      {"type", asUtf8(spec.str())},
                      {"element", nameOf(spec.element)},
                      {"sizes", std::move(sizes)}};
}

static json::Array describeTensors(ArrayRef<std::string> names, ArrayRef<mlir::Type> types) {
  json::Array tensors;
  for (auto [name, type] : zip(names, types))
    tensors.push_back(describeTensor(name, type));
  return tensors;
}

static json::Array describeState(const auto &tensors) {
  return json::Array(map_range(
      tensors, [](const auto &tensor) { return describeTensor(tensor.name, tensor.type); }));
}

static json::Object describeTarget(ArrayRef<mlir::ModuleOp> variants) {
  json::Array cpus;
  for (mlir::ModuleOp variant : variants)
    cpus.push_back(json::Object{{"name", asUtf8(targetOf(variant).getName())},
                                {"features", json::Array(featuresOf(targetOf(variant)))}});
  mlir::ModuleOp first = variants.front();
  std::optional<Gpu> gpu = Gpu::of(first);
  return json::Object{
      {"triple", asUtf8(targetOf(first).getTriple())},
      {"cpus", std::move(cpus)},
      {"gpu", gpu ? json::Value("sm_" + std::to_string(gpu->capability)) : nullptr}};
}

static json::Array describeEntries(ArrayRef<mlir::ModuleOp> variants,
                                   ArrayRef<Manifest> manifests) {
  json::Array entries;
  for (auto [index, entry] : enumerate(manifests.front().entries)) {
    json::Array arenas;
    for (size_t i = 0; i < variants.size(); ++i) {
      mlir::ModuleOp variant = variants[i];
      const Manifest::Entry &own = manifests[i].entries[index];
      arenas.push_back(json::Object{{"cpu", asUtf8(targetOf(variant).getName())},
                                    {"bytes", describeSize(own.arenaBytes)},
                                    {"bytes_per_thread", describeSize(own.bytesPerThread)}});
    }
    entries.push_back(
        json::Object{{"name", asUtf8(entry.name)},
                     {"inputs", describeTensors(entry.inputs, entry.type.getInputs())},
                     {"results", describeTensors(entry.results, entry.type.getResults())},
                     {"arenas", std::move(arenas)}});
  }
  return entries;
}

static void addNote(Module &module, StringRef content) {
  constexpr Align kAlignment = Align::Constant<4>();
  std::string note, owner = kNoteOwner.str() + '\0';
  raw_string_ostream os(note);
  for (size_t word : {owner.size(), content.size(), size_t{kNoteType}})
    support::endian::write<uint32_t>(os, word, endianness::little);
  for (StringRef part : {StringRef(owner), content})
    (os << part).write_zeros(offsetToAlignment(part.size(), kAlignment));
  Constant *bytes = ConstantDataArray::getString(module.getContext(), note, /*AddNull=*/false);
  auto *global = new GlobalVariable(module, bytes->getType(), /*isConstant=*/true,
                                    GlobalValue::PrivateLinkage, bytes);
  global->setSection(".note.doppio");
  global->setAlignment(kAlignment);
}

void addDescription(Module &module, StringRef name, Linkage linkage,
                    ArrayRef<mlir::ModuleOp> variants, int64_t weightBytes) {
  auto manifests = map_to_vector<1>(variants, Manifest::of);
  json::Value description =
      json::Object{{"format", kDescriptionFormat},
                   {"name", name},
                   {"compiler_version", StringRef(kVersion)},
                   {"linkage", linkage == Linkage::Static ? "static" : "shared"},
                   {"target", describeTarget(variants)},
                   {"entries", describeEntries(variants, manifests)},
                   {"state", describeState(manifests.front().states)},
                   {"carried", describeState(manifests.front().carried)},
                   {"weight_bytes", weightBytes}};
  addNote(module, formatv("{0}", description).str());
}

} // namespace doppio::codegen
