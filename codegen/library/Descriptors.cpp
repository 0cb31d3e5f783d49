#include "codegen/library/Descriptors.h"

#include "Version.h"
#include "codegen/cpu/Target.h"
#include "ir/Error.h"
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
  Constant *weight(int64_t offset) {
    Constant *start = module.getOrInsertGlobal(kWeightsSymbol, builder.getInt8Ty());
    return ConstantExpr::getGetElementPtr(builder.getInt8Ty(), start, number(offset));
  }

  void appendTensor(Fields &fields, StringRef name, mlir::Type type, ArrayRef<std::string> symbols,
                    Constant *initial);
  Constant *tensors(ArrayRef<std::string> names, mlir::TypeRange types,
                    ArrayRef<std::string> symbols);

private:
  Module &module;
  IRBuilder<> builder;
};

} // namespace

/// DLPack's.
static int64_t typeCode(Element element) {
  if (element == Element::Bool)
    return 6;
  if (element == Element::BF16)
    return 4;
  return isFloat(element) ? 2 : isUnsigned(element);
}

void Tables::appendTensor(Fields &fields, StringRef name, mlir::Type type,
                          ArrayRef<std::string> symbols, Constant *initial) {
  TensorSpec spec = TensorSpec::of(type);
  Fields sizes, sizeNames, bound;
  for (const Size &size : spec.shape) {
    const Atom *atom = size.asAtom();
    bool isSymbol = atom && atom->kind == Atom::Symbol;
    sizes.push_back(number(size.isStatic() ? size.value() : -1));
    sizeNames.push_back(size.isStatic() ? null() : text(isSymbol ? atom->name : size.str()));
    bound.push_back(number(isSymbol ? find(symbols, atom->name) - symbols.begin() : -1));
  }
  fields.append({text(name), number(typeCode(spec.element)), number(8 * bytesOf(spec.element)),
                 number(spec.rank()), table(sizes), table(sizeNames), table(bound), initial});
}

Constant *Tables::tensors(ArrayRef<std::string> names, mlir::TypeRange types,
                          ArrayRef<std::string> symbols) {
  if (names.size() != types.size())
    fail("an entry has {0} names for {1} tensors", names.size(), types.size());
  Fields fields;
  for (auto [name, type] : zip(names, types))
    appendTensor(fields, name, type, symbols, null());
  return table(fields);
}

static void addModelFunction(Module &module, StringRef name) {
  IRBuilder<> builder(module.getContext());
  auto *type = FunctionType::get(builder.getPtrTy(), /*isVarArg=*/false);
  Function *function =
      Function::Create(type, GlobalValue::ExternalLinkage, name + "_model", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  builder.CreateRet(builder.CreateCall(module.getOrInsertFunction("doppio_rt_model", type)));
}

void addDescriptors(Module &module, const Manifest &manifest, net::CpuAttr cpu, StringRef name) {
  Tables tables(module);
  auto count = [&](const auto &list) { return tables.number(std::ssize(list)); };
  Fields entries, states;
  for (const Manifest::Entry &entry : manifest.entries) {
    SmallVector<std::string> symbols = symbolsOf(entry.type);
    entries.append(
        {tables.text(entry.name), count(entry.inputs),
         tables.tensors(entry.inputs, entry.type.getInputs(), symbols), count(entry.results),
         tables.tensors(entry.results, entry.type.getResults(), symbols), count(symbols),
         tables.texts(symbols), tables.function(entry.plan), tables.function(entry.run)});
  }
  for (const Manifest::State &state : manifest.states)
    tables.appendTensor(states, state.name, state.type, {},
                        state.offset < 0 ? tables.null() : tables.weight(state.offset));

  SmallVector<StringRef> features = featuresOf(cpu);
  GlobalVariable *program =
      tables.table({tables.text(name), tables.text(kVersion), tables.text(cpu.getName()),
                    count(features), tables.texts(features), count(manifest.entries),
                    tables.table(entries), count(manifest.states), tables.table(states)});
  program->setName("doppio_rt_this_program");
  program->setLinkage(GlobalValue::ExternalLinkage);
  addModelFunction(module, name);
  for (GlobalValue &value : module.global_values())
    if (value.getName().starts_with("doppio_rt_"))
      value.setVisibility(GlobalValue::HiddenVisibility);
}

} // namespace doppio::codegen
