#ifndef DOPPIO_IR_DIALECT_TD
#define DOPPIO_IR_DIALECT_TD

include "ir/Interfaces.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NetDialect : Dialect {
  let name = "net";
  let cppNamespace = "::doppio::net";
  let summary = "The primitives that neural nets are made of";
  let description = [{
    Values are builtin ranked tensors. A size that is chosen at run time is an expression over
    symbols, held in the type's encoding: `tensor<?x3xf32, #net.sizes<"2*batch">>`. The arguments
    of an entry, which is a public `func.func`, bind the symbols.

    Signless integers are signed, and `i1` is bool.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect"];
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

def SizesAttr : AttrDef<NetDialect, "Sizes"> {
  let mnemonic = "sizes";
  let summary = "A list of size expressions";
  let description = [{
    Numbers stand as they are, and expressions in quotes: `#net.sizes<0, "(h + 1)//2">`.
  }];
  let parameters = (ins AttrParameter<"::llvm::ArrayRef<::doppio::Size>", "">:$sizes);
  let genStorageClass = 0;
  let hasCustomAssemblyFormat = 1;
}

def CpuAttr : AttrDef<NetDialect, "Cpu"> {
  let mnemonic = "cpu";
  let summary = "The CPU that a module is compiled for";
  let description = [{
    It stands on the module as `net.target`. Tile shapes and blocking follow from the vector width,
    the number of vector registers and the size of one core's second-level cache.
  }];
  let parameters = (ins
    StringRefParameter<>:$triple, StringRefParameter<>:$name, StringRefParameter<>:$features,
    "int64_t":$vector_bytes, "int64_t":$registers, "int64_t":$cache_bytes);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

class NetEnum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::doppio::net";
}

def CombineAttr : NetEnum<"Combine", "how two values become one", [
  I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Product", 1, "product">,
  I32EnumAttrCase<"Max", 2, "max">, I32EnumAttrCase<"Min", 3, "min">,
  I32EnumAttrCase<"Replace", 4, "replace">]>;

def PredicateAttr : NetEnum<"Predicate", "a comparison", [
  I32EnumAttrCase<"Eq", 0, "eq">, I32EnumAttrCase<"Ne", 1, "ne">, I32EnumAttrCase<"Lt", 2, "lt">,
  I32EnumAttrCase<"Le", 3, "le">, I32EnumAttrCase<"Gt", 4, "gt">, I32EnumAttrCase<"Ge", 5, "ge">]>;

def AxisAttr : SignlessIntegerAttrBase<I64, "an axis or a count"> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}

class NetOp<string mnemonic, list<Trait> traits = []> : Op<NetDialect, mnemonic, traits>;

class PrimitiveOp<string mnemonic, list<Trait> traits = []>
    : NetOp<mnemonic, [Pure, DeclareOpInterfaceMethods<Primitive>] # traits> {
  let results = (outs AnyRankedTensor:$result);
}

// The end of most assembly formats.
class Signature<string rest = ""> {
  string format = " attr-dict `:` functional-type(operands, results)" # rest;
}

#endif
