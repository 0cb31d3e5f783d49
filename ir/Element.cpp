#include "ir/Element.h"

#include "mlir/IR/BuiltinTypes.h"

#include <array>

using namespace mlir;

namespace doppio {

namespace {
struct ElementInfo {
  StringLiteral name, longName;
  int64_t bytes;
};
} // namespace

static constexpr std::array<ElementInfo, 13> kElements = {{
    {"bool", "bool", 1},
    {"i8", "int8", 1},
    {"i16", "int16", 2},
    {"i32", "int32", 4},
    {"i64", "int64", 8},
    {"u8", "uint8", 1},
    {"u16", "uint16", 2},
    {"u32", "uint32", 4},
    {"u64", "uint64", 8},
    {"f16", "float16", 2},
    {"bf16", "bfloat16", 2},
    {"f32", "float32", 4},
    {"f64", "float64", 8},
}};

int64_t bytesOf(Element e) { return kElements[static_cast<size_t>(e)].bytes; }
StringRef nameOf(Element e) { return kElements[static_cast<size_t>(e)].name; }
raw_ostream &operator<<(raw_ostream &os, Element e) { return os << nameOf(e); }

std::optional<Element> parseElement(StringRef name) {
  for (auto [index, info] : llvm::enumerate(kElements))
    if (name == info.name || name == info.longName)
      return static_cast<Element>(index);
  return std::nullopt;
}

Type toType(Element e, MLIRContext *context) {
  switch (e) {
  case Element::Bool:
    return IntegerType::get(context, 1);
  case Element::F16:
    return Float16Type::get(context);
  case Element::BF16:
    return BFloat16Type::get(context);
  case Element::F32:
    return Float32Type::get(context);
  case Element::F64:
    return Float64Type::get(context);
  default:
    return IntegerType::get(context, 8 * bytesOf(e),
                            isUnsigned(e) ? IntegerType::Unsigned : IntegerType::Signless);
  }
}

std::optional<Element> toElement(Type type) {
  for (size_t index = kElements.size(); index-- > 0;)
    if (toType(static_cast<Element>(index), type.getContext()) == type)
      return static_cast<Element>(index);
  return std::nullopt;
}

} // namespace doppio
