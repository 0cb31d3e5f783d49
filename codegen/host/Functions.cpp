#include "codegen/host/Functions.h"

#include "codegen/element/Memory.h"
#include "codegen/library/Manifest.h"
#include "ir/Error.h"
#include "ir/Symbols.h"

using namespace mlir;

namespace doppio::codegen {

Functions::Functions(func::FuncOp entry)
    : module(entry->getParentOfType<ModuleOp>()), table(module),
      symbolNames(symbolsOf(entry.getFunctionType())) {
  for (const std::string &name : symbolNames)
    cell(name);
  entry.walk([&](Operation *op) {
    for (StringRef name : symbolsBoundBy(op)) {
      if (cells.contains(name))
        fail("the symbol '{0}' is bound twice", name);
      cell(name);
    }
  });
}

func::FuncOp Functions::add(const Twine &name, TypeRange arguments, TypeRange results,
                            Location location) {
  MLIRContext *context = module.getContext();
  // The table would try each suffix from the first.
  std::string unique = name.str();
  if (int earlier = uses[unique]++)
    unique += "_" + std::to_string(earlier - 1);
  auto function =
      func::FuncOp::create(location, unique, FunctionType::get(context, arguments, results));
  function.setPrivate();
  function->setAttr("llvm.linkage", LLVM::LinkageAttr::get(context, LLVM::Linkage::Internal));
  function.addEntryBlock();
  table.insert(function);
  return function;
}

std::unique_ptr<Nest> Functions::open(func::FuncOp function,
                                      std::function<Value(Nest &)> values) const {
  return std::make_unique<Nest>(&function.front(), function.getLoc(),
                                [this, values = std::move(values)](Nest &nest, StringRef name) {
                                  if (!cells.contains(name))
                                    fail("no input has the size '{0}'", name);
                                  return load(nest, {values(nest), Element::I64}, cells.at(name));
                                });
}

Value Functions::text(Nest &nest, StringRef content) {
  LLVM::GlobalOp &global = texts[content];
  if (!global) {
    OpBuilder builder(module.getContext());
    global = LLVM::GlobalOp::create(
        builder, module.getLoc(), LLVM::LLVMArrayType::get(builder.getI8Type(), content.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Private, "text." + std::to_string(texts.size()),
        builder.getStringAttr(content.str() + '\0'));
    table.insert(global);
  }
  return nest.create<LLVM::AddressOfOp>(global);
}

Value Functions::external(Nest &nest, StringRef name) {
  auto global = table.lookup<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder builder(module.getContext());
    global = LLVM::GlobalOp::create(builder, module.getLoc(), builder.getI8Type(),
                                    /*isConstant=*/true, LLVM::Linkage::External, name, nullptr);
    table.insert(global);
  }
  return nest.create<LLVM::AddressOfOp>(global);
}

Value Functions::callRuntime(Nest &nest, StringRef name, ValueRange arguments, TypeRange result) {
  auto callee = table.lookup<func::FuncOp>(name);
  if (!callee) {
    callee =
        func::FuncOp::create(module.getLoc(), name,
                             FunctionType::get(module.getContext(), arguments.getTypes(), result));
    callee.setPrivate();
    table.insert(callee);
  }
  auto call = nest.create<func::CallOp>(callee, arguments);
  return result.empty() ? nullptr : call.getResult(0);
}

} // namespace doppio::codegen
