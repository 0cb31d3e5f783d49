#include "codegen/library/Descriptors.h"

#include "Version.h"
#include "codegen/cpu/Target.h"
#include "ir/Denormals.h"
#include "ir/Error.h"
#include "ir/Tiling.h"
#include "runtime/include/doppio.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace doppio::codegen {
namespace {

/// Every field of the tables is eight bytes wide, so a table is a flat list of its fields.
using Fields = SmallVector<Constant *>;

class Tables {
public:
  explicit Tables(Module &module) : module(module), builder(module.getContext()) {}

  Constant *number(int64_t value) { return builder.getInt64(value); }
  Constant *count(const auto &list) { return number(std::ssize(list)); }
  Constant *null() { return ConstantPointerNull::get(builder.getPtrTy()); }
  Constant *text(StringRef content) { return builder.CreateGlobalString(content, "", 0, &module); }
  GlobalVariable *table(const Fields &fields) {
    Constant *content = ConstantStruct::getAnon(module.getContext(), fields);
    return new GlobalVariable(module, content->getType(), /*isConstant=*/true,
                              GlobalValue::PrivateLinkage, content);
  }
  template <typename Range>
  Constant *texts(const Range &contents) {
    return table(map_to_vector(contents, [&](StringRef content) { return text(content); }));
  }
  Constant *function(StringRef name) {
    if (Function *found = module.getFunction(name))
      return found;
    fail("the module lacks the function '{0}'", name);
  }
  Constant *external(StringRef name) { return module.getOrInsertGlobal(name, builder.getInt8Ty()); }
  Constant *weight(int64_t offset) {
    return ConstantExpr::getGetElementPtr(builder.getInt8Ty(), external(kWeightsSymbol),
                                          number(offset));
  }

  void appendTensor(Fields &fields, StringRef name, mlir::Type type, ArrayRef<std::string> symbols,
                    Constant *initial);
  void appendEntry(Fields &fields, const Manifest::Entry &entry,
                   ArrayRef<Manifest::Carried> carried);

private:
  Module &module;
  IRBuilder<> builder;
};

} // namespace

int64_t typeCode(Element element) {
  if (element == Element::Bool)
    return DOPPIO_BOOL;
  if (element == Element::BF16)
    return DOPPIO_BFLOAT;
  return isFloat(element) ? DOPPIO_FLOAT : isUnsigned(element) ? DOPPIO_UINT : DOPPIO_INT;
}

void Tables::appendTensor(Fields &fields, StringRef name, mlir::Type type,
                          ArrayRef<std::string> symbols, Constant *initial) {
  TensorSpec spec = TensorSpec::of(type);
  Fields sizes, sizeNames, bound;
  for (const Size &size : spec.shape) {
    const Atom *atom = size.asAtom();
    bool isSymbol = atom && atom->kind == Atom::Symbol;
    sizes.push_back(number(size.isStatic() ? size.value() : -1));
    sizeNames.push_back(size.isStatic() ? null() : text(shownName(size)));
    bound.push_back(number(isSymbol ? find(symbols, atom->name) - symbols.begin() : -1));
  }
  fields.append({text(name), number(typeCode(spec.element)), number(8 * bytesOf(spec.element)),
                 number(spec.rank()), table(sizes), table(sizeNames), table(bound), initial});
}

void Tables::appendEntry(Fields &fields, const Manifest::Entry &entry,
                         ArrayRef<Manifest::Carried> carried) {
  SmallVector<std::string> symbols = symbolsOf(entry.type);
  Fields inputs, results, appends;
  for (auto [name, type] : zip(entry.inputs, entry.type.getInputs()))
    appendTensor(inputs, name, type, symbols, null());
  for (auto [name, type] : zip(entry.results, entry.type.getResults()))
    appendTensor(results, name, type, symbols, null());
  for (auto [tensor, isAppended] : zip(carried, entry.appends)) {
    appendTensor(inputs, tensor.name, tensor.type, symbols, null());
    appends.push_back(number(isAppended));
  }
  fields.append({text(entry.name), count(entry.inputs), table(inputs), count(entry.results),
                 table(results), count(symbols), texts(symbols), function(entry.plan),
                 function(entry.run), table(appends),
                 carried.empty() ? null() : function(entry.firstSizes)});
}

static void addModelFunction(Module &module, StringRef name) {
  IRBuilder<> builder(module.getContext());
  auto *type = FunctionType::get(builder.getPtrTy(), /*isVarArg=*/false);
  Function *function =
      Function::Create(type, GlobalValue::ExternalLinkage, name + "_model", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  builder.CreateRet(builder.CreateCall(module.getOrInsertFunction("doppio_rt_model", type)));
}

void addDeviceCode(Module &module, const Ptx &ptx) {
  Tables tables(module);
  GlobalVariable *code = tables.table({tables.text(ptx.text), tables.number(ptx.capability),
                                       tables.count(ptx.kernels), tables.texts(ptx.kernels)});
  code->setName("doppio_rt_this_device_code");
  code->setLinkage(GlobalValue::ExternalLinkage);
}

static std::string programSymbol(size_t variant) {
  return variant == 0 ? "doppio_rt_this_program" : "doppio_rt_fallback" + std::to_string(variant);
}

void addDescriptors(Module &module, const Manifest &manifest, mlir::ModuleOp source, StringRef name,
                    Variant variant) {
  net::CpuAttr cpu = targetOf(source);
  Tables tables(module);
  Fields entries, states, outerAxes;
  for (const Manifest::Entry &entry : manifest.entries)
    tables.appendEntry(entries, entry, manifest.carried);
  for (const Manifest::State &state : manifest.states)
    tables.appendTensor(states, state.name, state.type, {},
                        state.offset < 0 ? tables.null() : tables.weight(state.offset));
  for (const Manifest::Carried &tensor : manifest.carried) {
    tables.appendTensor(states, tensor.name, tensor.type, {}, tables.null());
    outerAxes.push_back(tables.number(tensor.outerAxis));
  }

  SmallVector<StringRef> features = featuresOf(cpu);
  Constant *carrier =
      manifest.carried.empty() ? tables.null() : tables.external("doppio_rt_the_carrier");
  size_t next = variant.index + 1;
  Constant *fallback = next < variant.count ? tables.external(programSymbol(next)) : tables.null();
  GlobalVariable *program = tables.table(
      {tables.text(name), tables.text(kVersion), tables.text(cpu.getName()), tables.count(features),
       tables.texts(features), tables.count(manifest.entries), tables.table(entries),
       tables.number(std::ssize(manifest.states) + std::ssize(manifest.carried)),
       tables.table(states), tables.count(manifest.carried), tables.table(outerAxes), carrier,
       tables.weight(0), tables.number(manifest.weightBytes), tables.number(manifest.coldBytes),
       tables.number(source->hasAttr(kDenormalsAttribute)), fallback});
  program->setName(programSymbol(variant.index));
  program->setLinkage(GlobalValue::ExternalLinkage);
  if (variant.index == 0)
    addModelFunction(module, name);
  for (GlobalValue &value : module.global_values())
    if (value.getName().starts_with("doppio_rt_"))
      value.setVisibility(GlobalValue::HiddenVisibility);
}

} // namespace doppio::codegen
