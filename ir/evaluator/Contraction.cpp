// Operands are widened and unpacked first, so that the inner loops are plain runs over numbers.

#include "ir/evaluator/Rules.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace doppio::net;

namespace doppio::evaluator {

/// `T` is double for floats, and for integers uint64_t, which wraps.
template <typename T>
static std::vector<T> widen(const Array &array) {
  std::vector<T> numbers(array.size());
  for (int64_t i = 0; i < array.size(); ++i)
    numbers[i] = std::is_integral_v<T> ? T(array.getInt(i)) : T(array.getFloat(i));
  return numbers;
}

/// `[matrices, P, depth, W]` as `[matrices, depth, columns]`, or with `sideBySide` as
/// `[depth, matrices, columns]`.
template <typename T>
static std::vector<T> unpack(const Array &panels, int64_t matrices, int64_t depth, int64_t columns,
                             bool sideBySide) {
  std::vector<T> packed = widen<T>(panels), plain(matrices * depth * columns);
  int64_t width = panels.shape().back();
  for (int64_t m = 0; m < matrices; ++m)
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t c = 0; c < columns; ++c)
        plain[(sideBySide ? k * matrices + m : m * depth + k) * columns + c] =
            packed[m * (panels.size() / matrices) + (c / width * depth + k) * width + c % width];
  return plain;
}

template <typename T>
static void addMultiple(T *sums, T factor, const T *terms, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    sums[i] += factor * terms[i];
}

namespace {
/// Which elements of the wide and the narrow side of a convolution each weight joins.
struct Convolution {
  ArrayRef<int64_t> wide, narrow, window, strides, dilations;
  int64_t groups;

  int64_t channels() const { return wide.back() / groups; }
  int64_t filters() const { return narrow.back() / groups; }

  /// Calls `visit(offset in wide, in the filter, in narrow)`. The last two start runs of
  /// `filters()` elements, which all meet the first.
  template <typename Visit>
  void forEachRun(Visit visit) const {
    int64_t inner = channels(), outer = filters(), target = 0;
    forEachIndex(narrow.drop_back(), [&](ArrayRef<int64_t> index) {
      int64_t row = 0;
      forEachIndex(window, [&](ArrayRef<int64_t> tap) {
        int64_t pixel = index.front();
        for (size_t axis = 0; axis < tap.size(); ++axis)
          pixel = pixel * wide[axis + 1] + index[axis + 1] * strides[axis] +
                  tap[axis] * dilations[axis];
        for (int64_t c = 0; c < inner; ++c, ++row)
          for (int64_t g = 0; g < groups; ++g)
            visit(pixel * wide.back() + g * inner + c, row * narrow.back() + g * outer,
                  target + g * outer);
      });
      target += narrow.back();
    });
  }
};

template <typename T>
class Contraction {
public:
  Contraction(const Array &a, const Array &b, ArrayRef<int64_t> shape)
      : a(a), b(b), shape(shape), lhs(widen<T>(a)), sums(countOf(shape)) {}

  std::vector<T> evaluate(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](MatMulOp) { multiply(widen<T>(b), b.rank() > 2); })
        .Case([&](PackedMatMulOp) {
          multiply(unpack<T>(b, countOf(b.shape().drop_back(3)), a.shape().back(), shape.back(),
                             /*sideBySide=*/false),
                   b.rank() > 3);
        })
        .Case([&](ConvOp op) {
          convolve(geometry(op, a.shape(), shape, b.shape(), op.getGroups()), widen<T>(b));
        })
        .Case([&](PackedConvOp op) {
          convolve(geometry(op, a.shape(), shape, b.shape().drop_front(2), b.shape().front()),
                   unpackGroups());
        })
        .Case([&](ConvTransposeOp op) {
          convolveTransposed(geometry(op, shape, a.shape(), b.shape(), op.getGroups()),
                             widen<T>(b));
        })
        .Case([&](ConvFilterOp op) {
          correlate(geometry(op, a.shape(), b.shape(), shape, op.getGroups()), widen<T>(b));
        })
        .Case([&](PackedConvFilterOp op) {
          Ints output(b.shape().drop_front(2));
          output.back() = shape.back();
          correlate(geometry(op, a.shape(), output, shape, b.shape().front()), unpackGroups());
        });
    return std::move(sums);
  }

private:
  template <typename Op>
  static Convolution geometry(Op op, ArrayRef<int64_t> wide, ArrayRef<int64_t> narrow,
                              ArrayRef<int64_t> filter, int64_t groups) {
    return {wide, narrow, filter.drop_back(2), op.getStrides(), op.getDilations(), groups};
  }

  std::vector<T> unpackGroups() const {
    int64_t groups = b.shape().front();
    return unpack<T>(b, groups, countOf(b.shape().drop_front(2).drop_back()), shape.back() / groups,
                     /*sideBySide=*/true);
  }

  void multiply(const std::vector<T> &rhs, bool batched) {
    int64_t rows = shape.drop_back().back(), columns = shape.back(), depth = a.shape().back();
    for (int64_t row = 0, all = countOf(shape.drop_back()); row < all; ++row)
      for (int64_t k = 0, matrix = batched ? row / rows : 0; k < depth; ++k)
        addMultiple(&sums[row * columns], lhs[row * depth + k],
                    &rhs[(matrix * depth + k) * columns], columns);
  }

  void convolve(const Convolution &conv, const std::vector<T> &filter) {
    conv.forEachRun([&, count = conv.filters()](int64_t wide, int64_t weight, int64_t narrow) {
      addMultiple(&sums[narrow], lhs[wide], &filter[weight], count);
    });
  }

  void convolveTransposed(const Convolution &conv, const std::vector<T> &filter) {
    conv.forEachRun([&, count = conv.filters()](int64_t wide, int64_t weight, int64_t narrow) {
      sums[wide] += std::transform_reduce(lhs.data() + narrow, lhs.data() + narrow + count,
                                          filter.data() + weight, T(0));
    });
  }

  void correlate(const Convolution &conv, const std::vector<T> &output) {
    conv.forEachRun([&, count = conv.filters()](int64_t wide, int64_t weight, int64_t narrow) {
      addMultiple(&sums[weight], lhs[wide], &output[narrow], count);
    });
  }

  const Array &a, &b;
  ArrayRef<int64_t> shape;
  std::vector<T> lhs, sums;
};
} // namespace

bool evaluateContraction(Operation *op, ArrayRef<Array> operands, Array &result) {
  if (!isa<MatMulOp, ConvOp, ConvTransposeOp, ConvFilterOp>(op) && !isPackedProduct(op))
    return false;
  // The sums have no terms, though a window over no channels can have very many places.
  if (operands[0].size() == 0 || operands[1].size() == 0)
    return true;
  int64_t next = 0;
  if (isFloat(result.element()))
    for (double sum : Contraction<double>(operands[0], operands[1], result.shape()).evaluate(op))
      result.setFloat(next++, sum);
  else
    for (uint64_t sum :
         Contraction<uint64_t>(operands[0], operands[1], result.shape()).evaluate(op))
      result.setInt(next++, static_cast<int64_t>(sum));
  return true;
}

} // namespace doppio::evaluator
