#ifndef DOPPIO_IR_ARRAY_H
#define DOPPIO_IR_ARRAY_H

#include "ir/Element.h"
#include "ir/Size.h"

#include <memory>

namespace mlir {
class ElementsAttr;
} // namespace mlir

namespace doppio {

/// A dense row-major tensor in the compiler's memory. Copies share their bytes.
class Array {
public:
  /// Zeros. Throws on a negative size, or more than kMaxBytes.
  Array(Element element, llvm::ArrayRef<int64_t> shape);
  /// Borrows `bytes`, which `owner` keeps alive. Throws if they do not fit the shape.
  Array(Element element, llvm::ArrayRef<int64_t> shape, llvm::StringRef bytes,
        std::shared_ptr<const void> owner);

  /// Throws if the number of values does not fit the shape.
  static Array ofFloats(Element element, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<double>);
  static Array ofInts(Element element, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t>);

  /// The result may borrow the attribute's bytes, until `release` is called on the attribute.
  static Array from(mlir::ElementsAttr attribute);
  /// Large arrays become resource blobs that share this array's bytes.
  mlir::ElementsAttr toAttribute(mlir::MLIRContext *context) const;
  /// Frees the bytes of an attribute that nothing will read again.
  static void release(mlir::ElementsAttr attribute);

  static constexpr int64_t kMaxBytes = int64_t(1) << 36;

  Element element() const { return elementType; }
  llvm::ArrayRef<int64_t> shape() const { return sizes; }
  int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
  int64_t size() const { return count; }
  llvm::StringRef bytes() const;
  /// Only for an array that the first constructor has just made.
  char *mutableData() { return data; }

  Array reshaped(llvm::ArrayRef<int64_t> shape) const;

  /// These convert as `net.convert` does. A u64 travels as the int64_t with the same bits.
  double getFloat(int64_t index) const;
  int64_t getInt(int64_t index) const;
  void setFloat(int64_t index, double value);
  void setInt(int64_t index, int64_t value);

  llvm::SmallVector<double> floats() const;
  Ints ints() const;

private:
  Element elementType;
  Ints sizes;
  int64_t count;
  char *data = nullptr;
  std::shared_ptr<const void> owner;
};

} // namespace doppio

#endif
