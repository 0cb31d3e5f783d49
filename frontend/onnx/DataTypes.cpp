#include "frontend/onnx/DataTypes.h"

#include "ir/Error.h"

namespace doppio::frontend::onnx {

namespace {

struct DataType {
  llvm::StringLiteral name;
  int64_t bits;
  std::optional<Element> element;
};

} // namespace

/// In the order of their codes.
static constexpr DataType kDataTypes[] = {{"UNDEFINED", 0},
                                          {"FLOAT", 32, Element::F32},
                                          {"UINT8", 8, Element::U8},
                                          {"INT8", 8, Element::I8},
                                          {"UINT16", 16, Element::U16},
                                          {"INT16", 16, Element::I16},
                                          {"INT32", 32, Element::I32},
                                          {"INT64", 64, Element::I64},
                                          {"STRING", 0},
                                          {"BOOL", 8, Element::Bool},
                                          {"FLOAT16", 16, Element::F16},
                                          {"DOUBLE", 64, Element::F64},
                                          {"UINT32", 32, Element::U32},
                                          {"UINT64", 64, Element::U64},
                                          {"COMPLEX64", 64},
                                          {"COMPLEX128", 128},
                                          {"BFLOAT16", 16, Element::BF16},
                                          {"FLOAT8E4M3FN", 8},
                                          {"FLOAT8E4M3FNUZ", 8},
                                          {"FLOAT8E5M2", 8},
                                          {"FLOAT8E5M2FNUZ", 8},
                                          {"UINT4", 4},
                                          {"INT4", 4},
                                          {"FLOAT4E2M1", 4},
                                          {"FLOAT8E8M0", 8},
                                          {"UINT2", 2},
                                          {"INT2", 2},
                                          {"FLOAT6E2M3", 6},
                                          {"FLOAT6E3M2", 6}};

static bool isKnown(int64_t code) { return code >= 0 && code < std::ssize(kDataTypes); }

std::string nameOfCode(int64_t code) {
  if (code == 0 || !isKnown(code))
    return "";
  const DataType &type = kDataTypes[code];
  return type.element ? nameOf(*type.element).str() : type.name.lower();
}

int64_t bitsOfCode(int64_t code) { return isKnown(code) ? kDataTypes[code].bits : 0; }

Element elementOfCode(int64_t code) {
  if (!isKnown(code))
    fail("the element type numbered {0} is not supported", code);
  return elementOfName(kDataTypes[code].name);
}

Element elementOfName(llvm::StringRef name) {
  for (const DataType &type : kDataTypes)
    if (type.name == name && type.element)
      return *type.element;
  fail("the element type {0} is not supported", name);
}

std::optional<NarrowType> narrowTypeOfCode(int64_t code) {
  if (!isKnown(code))
    return std::nullopt;
  llvm::StringRef name = kDataTypes[code].name;
  Element wide = name.consume_front("U") ? Element::U8 : Element::I8;
  if (name != "INT4" && name != "INT2")
    return std::nullopt;
  return NarrowType{wide, kDataTypes[code].bits};
}

} // namespace doppio::frontend::onnx
