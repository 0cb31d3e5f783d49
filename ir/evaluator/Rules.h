// What the evaluator's families of rules share.

#ifndef DOPPIO_IR_EVALUATOR_RULES_H
#define DOPPIO_IR_EVALUATOR_RULES_H

#include "ir/evaluator/Bindings.h"

#include <compare>

namespace doppio::evaluator {

/// A primitive's result, where `bindings` gives the run-time sizes.
Array evaluate(mlir::Operation *op, llvm::ArrayRef<Array> operands, const Bindings &bindings);

/// Each fills `result`, which starts as zeros, or returns false for another family's operation.
bool evaluateElementwise(mlir::Operation *op, llvm::ArrayRef<Array> operands, Array &result);
bool evaluateMovement(mlir::Operation *op, llvm::ArrayRef<Array> operands, const Bindings &bindings,
                      Array &result);
bool evaluateReduction(mlir::Operation *op, llvm::ArrayRef<Array> operands, Array &result);
bool evaluateContraction(mlir::Operation *op, llvm::ArrayRef<Array> operands, Array &result);
bool evaluateTiles(mlir::Operation *op, llvm::ArrayRef<Array> operands, Array &result);

/// Combines elements of one type, at full width.
class Accumulator {
public:
  Accumulator(Combine combine, Element element);
  void add(const Array &array, int64_t index);
  void store(Array &array, int64_t index) const;

private:
  Combine combine;
  Element element;
  double real = 0;
  int64_t integer = 0;
};

bool holds(net::Predicate predicate, std::partial_ordering order);
bool isLess(int64_t a, int64_t b, Element element);
/// NaN if either is.
double largerOf(double a, double b);
double smallerOf(double a, double b);

Ints stridesOf(llvm::ArrayRef<int64_t> shape);
int64_t dot(llvm::ArrayRef<int64_t> index, llvm::ArrayRef<int64_t> strides);
int64_t countOf(llvm::ArrayRef<int64_t> shape);
/// In row-major order.
void forEachIndex(llvm::ArrayRef<int64_t> shape,
                  llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit);

/// Visits each element of the windows of a `net.unfold` or `net.fold`, as its offset in the plain
/// tensor and in the unfolded one.
template <typename Op>
void forEachWindowElement(Op op, const Array &plain, const Array &unfolded,
                          llvm::function_ref<void(int64_t, int64_t)> visit) {
  int64_t next = 0;
  forEachIndex(unfolded.shape(), [&](llvm::ArrayRef<int64_t> index) {
    int64_t offset = 0;
    for (auto [i, size, window, stride, dilation] :
         llvm::zip(index, plain.shape(), op.getWindow(), op.getStrides(), op.getDilations()))
      offset = offset * size + i / window * stride + i % window * dilation;
    visit(offset, next++);
  });
}

} // namespace doppio::evaluator

#endif
