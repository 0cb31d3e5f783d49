#ifndef DOPPIO_IR_BUILDER_BUILDER_H
#define DOPPIO_IR_BUILDER_BUILDER_H

#include "ir/Combine.h"
#include "ir/Types.h"
#include "mlir/IR/Builders.h"

namespace doppio {

class Builder;

/// A value, and the builder that operations on it go to. The operations are in Tensor.h.
class Tensor {
public:
  /// No tensor, as for an optional input that is absent.
  Tensor() = default;
  Tensor(Builder &builder, mlir::Value value)
      : owner(&builder), ssa(value), type(TensorSpec::of(value.getType())) {}

  explicit operator bool() const { return owner != nullptr; }
  /// These throw if there is no tensor.
  mlir::Value value() const { return present().ssa; }
  Builder &builder() const { return *present().owner; }
  const TensorSpec &spec() const { return present().type; }

  Element element() const { return spec().element; }
  Shape shape() const { return spec().shape; }
  int64_t rank() const { return spec().rank(); }
  Size numElements() const { return product(spec().shape); }
  /// Counts a negative axis from the end. Throws if it is out of range.
  int64_t axis(int64_t axis) const;
  Size size(int64_t axis) const { return spec().shape[this->axis(axis)]; }

private:
  const Tensor &present() const;

  Builder *owner = nullptr;
  mlir::Value ssa;
  TensorSpec type{};
};

using Tensors = llvm::SmallVector<Tensor, 2>;
llvm::SmallVector<mlir::Value> valuesOf(llvm::ArrayRef<Tensor> tensors);

/// Writes operations of the net dialect. It infers their types, folds small constants, tracks small
/// integer tensors as size expressions, and throws ModelError on what the type rules refuse.
///
/// It may leave unused operations behind.
class Builder {
public:
  Builder(const mlir::OpBuilder &position, mlir::Location location)
      : ops(position), current(location) {}
  /// Writes before `op`, with its location.
  explicit Builder(mlir::Operation *op) : ops(op), current(op->getLoc()) {}
  Builder(const Builder &) = delete;
  Builder &operator=(const Builder &) = delete;

  mlir::MLIRContext *context() const { return ops.getContext(); }
  mlir::OpBuilder &opBuilder() { return ops; }
  mlir::Location location() const { return current; }
  void setLocation(mlir::Location location) { current = location; }

  Tensor wrap(mlir::Value value) { return {*this, value}; }
  Tensors wrapAll(mlir::ValueRange values);

  /// While it lives, the builder writes at the end of `block`. What is required or assumed
  /// meanwhile holds only there.
  class Inside {
  public:
    Inside(Builder &builder, mlir::Block &block)
        : builder(builder), position(builder.ops), location(builder.current),
          facts(builder.facts.size()) {
      builder.ops.setInsertionPointToEnd(&block);
    }
    ~Inside() {
      builder.current = location;
      builder.facts.truncate(facts);
    }

  private:
    Builder &builder;
    mlir::OpBuilder::InsertionGuard position;
    mlir::Location location;
    size_t facts;
  };

  Tensor constant(const Array &array);
  /// A float tensor that may be trained. Other types are constants.
  Tensor weight(llvm::StringRef name, const Array &array);
  /// Rank 0.
  Tensor scalar(double value, Element element);
  Tensor scalar(const Size &value, Element element = Element::I64);
  Tensor full(llvm::ArrayRef<Size> shape, double value, Element element);
  /// Rank 1.
  Tensor sizes(llvm::ArrayRef<Size> values, Element element = Element::I64);
  /// `0, 1, ..., count - 1`, as i64.
  Tensor iota(const Size &count);

  /// Makes sure that the sizes compare so: throws if they cannot, and checks on each call if only
  /// that can tell. `message` says what is wrong when they do not.
  void require(Predicate predicate, const Size &a, const Size &b, const llvm::Twine &message);
  /// Whether `a >= b` follows from their forms, or from an earlier requirement.
  bool provesAtLeast(const Size &a, const Size &b) const;
  /// The caller vouches for `a >= b`.
  void assumeAtLeast(const Size &a, const Size &b) { facts.push_back({Predicate::Ge, a - b}); }
  /// Fails the call unless all elements of the bool tensor are true; throws if they are known not
  /// to be.
  void check(const Tensor &condition, const llvm::Twine &message);

  /// Makes a primitive. `result` is needed where the operands do not determine the result's type.
  Tensor create(llvm::StringRef name, llvm::ArrayRef<Tensor> operands,
                llvm::ArrayRef<mlir::NamedAttribute> attributes = {},
                const std::optional<TensorSpec> &result = std::nullopt);

private:
  mlir::Value simplify(mlir::Operation *op);
  mlir::Value materialize(llvm::ArrayRef<Size> values, const TensorSpec &spec);

  /// `difference` is 0 (Eq), is not (Ne), or is at least 0 (Ge).
  struct Fact {
    Predicate predicate;
    Size difference;
  };

  mlir::OpBuilder ops;
  mlir::Location current;
  llvm::SmallVector<Fact, 0> facts;
};

} // namespace doppio

#endif
