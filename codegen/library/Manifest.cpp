#include "codegen/library/Manifest.h"

#include "ir/Error.h"
#include "ir/Symbols.h"

using namespace mlir;

namespace doppio::codegen {

static constexpr llvm::StringLiteral kAttribute = "net.manifest";

SmallVector<std::string> symbolsOf(FunctionType entry) {
  SmallVector<std::string> names;
  for (Type type : entry.getInputs())
    for (const Size &size : TensorSpec::of(type).shape) {
      if (size.isStatic())
        continue;
      if (!size.asAtom() || size.asAtom()->kind != Atom::Symbol)
        fail("an input's size must be a number or one symbol, not {0}", size);
      if (!llvm::is_contained(names, size.asAtom()->name))
        names.push_back(size.asAtom()->name);
    }
  return names;
}

std::string shownName(const Size &size) {
  Size shown = withoutTwins(size);
  const Atom *atom = shown.asAtom();
  return atom && atom->kind == Atom::Symbol ? atom->name : shown.str();
}

int64_t weightOffset(int64_t end, int64_t bytes) {
  constexpr int64_t kCacheLine = 64;
  return static_cast<int64_t>(llvm::alignTo(end, bytes < kCacheLine ? 16 : kCacheLine));
}

int64_t Manifest::addWeight(ElementsAttr value) {
  int64_t bytes = TensorSpec::of(value.getType()).bytes().value();
  int64_t offset = weightOffset(weightBytes, bytes);
  auto [entry, isNew] = weights.insert({value, offset});
  if (isNew)
    weightBytes = offset + bytes;
  return entry->second;
}

void Manifest::addState(StringRef symbol, StringRef name, ElementsAttr initial) {
  auto splat = dyn_cast<SplatElementsAttr>(initial);
  bool isZero = splat ? llvm::all_of(splat.getRawData(), [](char byte) { return byte == 0; })
                      : Array::from(initial).bytes().find_first_not_of('\0') == StringRef::npos;
  stateNumbers[symbol] = std::ssize(states);
  states.push_back({name.str(), initial.getType(), isZero ? -1 : addWeight(initial)});
}

void Manifest::attachTo(ModuleOp module) const {
  mlir::Builder b(module.getContext());
  auto strings = [&](ArrayRef<std::string> texts) {
    return b.getStrArrayAttr(SmallVector<StringRef>(texts));
  };
  auto size = [&](const Size &bytes) { return net::SizesAttr::get(b.getContext(), bytes); };
  SmallVector<Attribute> entryList, stateList, carriedList, weightList;
  for (const Entry &entry : entries)
    entryList.push_back(b.getDictionaryAttr({{"name", b.getStringAttr(entry.name)},
                                             {"type", TypeAttr::get(entry.type)},
                                             {"inputs", strings(entry.inputs)},
                                             {"results", strings(entry.results)},
                                             {"plan", b.getStringAttr(entry.plan)},
                                             {"run", b.getStringAttr(entry.run)},
                                             {"first_sizes", b.getStringAttr(entry.firstSizes)},
                                             {"appends", b.getDenseBoolArrayAttr(entry.appends)},
                                             {"arena", size(entry.arenaBytes)},
                                             {"thread_arena", size(entry.bytesPerThread)}}));
  for (const State &state : states)
    stateList.push_back(b.getDictionaryAttr({{"name", b.getStringAttr(state.name)},
                                             {"type", TypeAttr::get(state.type)},
                                             {"offset", b.getI64IntegerAttr(state.offset)}}));
  for (const Carried &tensor : carried)
    carriedList.push_back(b.getDictionaryAttr({{"name", b.getStringAttr(tensor.name)},
                                               {"type", TypeAttr::get(tensor.type)},
                                               {"axis", b.getI64IntegerAttr(tensor.outerAxis)}}));
  for (ElementsAttr weight : llvm::make_first_range(weights))
    weightList.push_back(weight);
  module->setAttr(kAttribute, b.getDictionaryAttr({{"entries", b.getArrayAttr(entryList)},
                                                   {"states", b.getArrayAttr(stateList)},
                                                   {"carried", b.getArrayAttr(carriedList)},
                                                   {"cold_bytes", b.getI64IntegerAttr(coldBytes)},
                                                   {"weights", b.getArrayAttr(weightList)}}));
}

[[noreturn]] static void failAsDamaged() {
  fail("the module's attribute {0} is missing or damaged", kAttribute);
}

template <typename Wanted, typename Given>
static Wanted expect(Given value) {
  auto wanted = dyn_cast_or_null<Wanted>(value);
  if (!wanted)
    failAsDamaged();
  return wanted;
}

template <typename Wanted>
static Wanted field(Attribute record, StringRef name) {
  return expect<Wanted>(expect<DictionaryAttr>(record).get(name));
}

static Size sizeField(Attribute record, StringRef name) {
  ArrayRef<Size> sizes = field<net::SizesAttr>(record, name).getSizes();
  if (sizes.size() != 1)
    failAsDamaged();
  return sizes.front();
}

static bool fits(const Manifest::Entry &entry, size_t carried) {
  return entry.inputs.size() + carried == entry.type.getNumInputs() &&
         entry.results.size() + carried == entry.type.getNumResults() &&
         entry.appends.size() == carried;
}

Manifest Manifest::of(ModuleOp module) {
  Attribute root = module->getAttr(kAttribute);
  auto strings = [](ArrayAttr list) {
    return llvm::map_to_vector(list, [](Attribute text) { return expect<StringAttr>(text).str(); });
  };
  Manifest manifest;
  for (Attribute entry : field<ArrayAttr>(root, "entries"))
    manifest.entries.push_back(
        {field<StringAttr>(entry, "name").str(),
         expect<FunctionType>(field<TypeAttr>(entry, "type").getValue()),
         strings(field<ArrayAttr>(entry, "inputs")), strings(field<ArrayAttr>(entry, "results")),
         field<StringAttr>(entry, "plan").str(), field<StringAttr>(entry, "run").str(),
         field<StringAttr>(entry, "first_sizes").str(),
         SmallVector<bool>(field<DenseBoolArrayAttr>(entry, "appends").asArrayRef()),
         sizeField(entry, "arena"), sizeField(entry, "thread_arena")});
  for (Attribute state : field<ArrayAttr>(root, "states"))
    manifest.states.push_back({field<StringAttr>(state, "name").str(),
                               field<TypeAttr>(state, "type").getValue(),
                               field<IntegerAttr>(state, "offset").getInt()});
  for (Attribute tensor : field<ArrayAttr>(root, "carried"))
    manifest.carried.push_back({field<StringAttr>(tensor, "name").str(),
                                field<TypeAttr>(tensor, "type").getValue(),
                                field<IntegerAttr>(tensor, "axis").getInt()});
  if (!llvm::all_of(manifest.entries,
                    [&](const Entry &entry) { return fits(entry, manifest.carried.size()); }))
    failAsDamaged();
  for (Attribute weight : field<ArrayAttr>(root, "weights"))
    manifest.addWeight(expect<ElementsAttr>(weight));
  manifest.coldBytes =
      std::clamp<int64_t>(field<IntegerAttr>(root, "cold_bytes").getInt(), 0, manifest.weightBytes);
  return manifest;
}

} // namespace doppio::codegen
