#ifndef DOPPIO_IR_ELEMENT_H
#define DOPPIO_IR_ELEMENT_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>

namespace mlir {
class MLIRContext;
class Type;
} // namespace mlir

namespace doppio {

/// The element type of a tensor. In MLIR types, signless integers are signed and bool is `i1`.
enum class Element : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

inline bool isFloat(Element e) { return e >= Element::F16; }
inline bool isSigned(Element e) { return e >= Element::I8 && e <= Element::I64; }
inline bool isUnsigned(Element e) { return e >= Element::U8 && e <= Element::U64; }
inline bool isInteger(Element e) { return isSigned(e) || isUnsigned(e); }

/// In memory, where a bool takes one byte.
int64_t bytesOf(Element e);

/// `f32`, `i64`, `u8`, `bool`: the spelling of the command line and of messages.
llvm::StringRef nameOf(Element e);
std::optional<Element> parseElement(llvm::StringRef name);
llvm::raw_ostream &operator<<(llvm::raw_ostream &os, Element e);

mlir::Type toType(Element e, mlir::MLIRContext *context);
std::optional<Element> toElement(mlir::Type type);

} // namespace doppio

#endif
