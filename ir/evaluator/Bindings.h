#ifndef DOPPIO_IR_EVALUATOR_BINDINGS_H
#define DOPPIO_IR_EVALUATOR_BINDINGS_H

#include "ir/Ops.h"
#include "llvm/ADT/StringMap.h"

namespace doppio {

/// The values that symbols have during one call.
class Bindings {
public:
  void bind(llvm::StringRef symbol, int64_t value) { symbols[symbol] = value; }
  /// Binds the new symbols of an input's type. Returns false if `array` does not fit that type.
  bool bindInput(const TensorSpec &spec, const Array &array);
  bool knows(llvm::ArrayRef<Size> sizes) const;

  /// These throw on a symbol that is not bound, and on overflow.
  int64_t valueOf(const Size &size) const;
  Ints valuesOf(llvm::ArrayRef<Size> sizes) const;
  bool satisfies(net::RequireOp requirement) const;

private:
  int64_t valueOf(const Atom &atom) const;

  llvm::StringMap<int64_t> symbols;
};

/// `f32[2,3]`
inline TensorSpec specOf(const Array &array) { return {array.element(), toShape(array.shape())}; }

} // namespace doppio

#endif
