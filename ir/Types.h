#ifndef DOPPIO_IR_TYPES_H
#define DOPPIO_IR_TYPES_H

#include "ir/Element.h"
#include "ir/Size.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace doppio {

/// A tensor's type without an MLIR context.
///
/// In IR it is a builtin ranked tensor whose encoding lists the sizes that are not static, so equal
/// types have equal sizes.
struct TensorSpec {
  Element element;
  Shape shape;

  /// Throws unless `type` is a tensor that the dialect admits.
  static TensorSpec of(mlir::Type type);
  /// Throws on a negative size, or a tensor too large to address.
  mlir::RankedTensorType toType(mlir::MLIRContext *context) const;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  Size bytes() const { return product(shape) * bytesOf(element); }
  /// `f32[batch,3,224,224]`
  std::string str() const;

  bool operator==(const TensorSpec &) const = default;
};

llvm::raw_ostream &operator<<(llvm::raw_ostream &os, const TensorSpec &spec);

inline TensorSpec specOf(mlir::Value value) { return TensorSpec::of(value.getType()); }
inline Shape shapeOf(mlir::Value value) { return specOf(value).shape; }
Element elementOf(mlir::Value value);
int64_t rankOf(mlir::Value value);

/// `values[permutation[0]], values[permutation[1]], ...`
template <typename Vector>
Vector permute(const Vector &values, llvm::ArrayRef<int64_t> permutation) {
  Vector result;
  for (int64_t axis : permutation)
    result.push_back(values[axis]);
  return result;
}

Ints invertPermutation(llvm::ArrayRef<int64_t> permutation);
/// `begin, begin + 1, ..., end - 1`
Ints axisRange(int64_t begin, int64_t end);

} // namespace doppio

#endif
