#ifndef DOPPIO_FRONTEND_ONNX_DATATYPES_H
#define DOPPIO_FRONTEND_ONNX_DATATYPES_H

#include "ir/Element.h"

namespace doppio::frontend::onnx {

/// The element type that ONNX numbers `code`. Throws, with its name, if there is none.
Element elementOfCode(int64_t code);
/// The same for ONNX's name of a type, such as `FLOAT`.
Element elementOfName(llvm::StringRef name);

/// Our name of the type if we have it, and else ONNX's in lower case. Empty if it is unknown.
std::string nameOfCode(int64_t code);
/// The bits that an element takes in a file, or 0 if that is not fixed.
int64_t bitsOfCode(int64_t code);

/// An integer type of fewer than 8 bits.
struct NarrowType {
  /// i8 or u8.
  Element wide;
  int64_t bits;
};
std::optional<NarrowType> narrowTypeOfCode(int64_t code);

} // namespace doppio::frontend::onnx

#endif
