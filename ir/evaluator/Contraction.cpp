#include "ir/evaluator/Rules.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::evaluator {

/// The offset of element (k, column) in a matrix of `depth` rows that is cut into panels. A plain
/// matrix is one panel.
static int64_t inPanels(int64_t k, int64_t column, int64_t depth, int64_t width) {
  return (column / width * depth + k) * width + column % width;
}

static void matMul(const Array &lhs, const Array &rhs, bool batched, Array &result) {
  int64_t rows = result.shape()[result.rank() - 2], columns = result.shape().back();
  int64_t depth = lhs.shape().back(), batches = result.size() / (rows * columns);
  for (int64_t i = 0; i < result.size(); ++i) {
    int64_t row = i / columns, matrix = batched ? row / rows * (rhs.size() / batches) : 0;
    Accumulator total(Combine::Sum, result.element());
    for (int64_t k = 0; k < depth; ++k)
      total.addProduct(lhs, row * depth + k, rhs,
                       matrix + inPanels(k, i % columns, depth, rhs.shape().back()));
    total.store(result, i);
  }
}

namespace {
/// Which elements of the wide and the narrow side of a convolution each weight joins.
struct Convolution {
  ArrayRef<int64_t> wide, narrow, window, strides, dilations;
  int64_t groups;

  int64_t channels() const { return wide.back() / groups; }
  int64_t filters() const { return narrow.back() / groups; }

  /// Calls `visit(offset in wide, row of the filter matrix)` for one element of the narrow side.
  void forEachTap(ArrayRef<int64_t> index, function_ref<void(int64_t, int64_t)> visit) const {
    int64_t row = 0;
    forEachIndex(window, [&](ArrayRef<int64_t> tap) {
      int64_t pixel = index.front();
      for (size_t axis = 0; axis < tap.size(); ++axis)
        pixel =
            pixel * wide[axis + 1] + index[axis + 1] * strides[axis] + tap[axis] * dilations[axis];
      for (int64_t c = 0; c < channels(); ++c)
        visit(pixel * wide.back() + index.back() / filters() * channels() + c, row++);
    });
  }
};
} // namespace

static void convolve(const Convolution &conv, const Array &input, const Array &filter, bool packed,
                     Array &result) {
  int64_t depth = countOf(conv.window) * conv.channels(), width = filter.shape().back(), next = 0;
  forEachIndex(result.shape(), [&](ArrayRef<int64_t> index) {
    int64_t group = packed ? index.back() / conv.filters() : 0;
    int64_t column = index.back() - group * conv.filters();
    Accumulator total(Combine::Sum, result.element());
    conv.forEachTap(index, [&](int64_t offset, int64_t row) {
      total.addProduct(input, offset, filter,
                       group * (filter.size() / conv.groups) + inPanels(row, column, depth, width));
    });
    total.store(result, next++);
  });
}

static void convolveTransposed(const Convolution &conv, const Array &input, const Array &filter,
                               Array &result) {
  std::vector<Accumulator> totals(result.size(), {Combine::Sum, result.element()});
  int64_t next = 0;
  forEachIndex(input.shape(), [&](ArrayRef<int64_t> index) {
    conv.forEachTap(index, [&](int64_t offset, int64_t row) {
      totals[offset].addProduct(input, next, filter, row * filter.shape().back() + index.back());
    });
    ++next;
  });
  for (auto [offset, total] : llvm::enumerate(totals))
    total.store(result, static_cast<int64_t>(offset));
}

static void correlate(const Convolution &conv, const Array &input, const Array &output, bool packed,
                      Array &result) {
  std::vector<Accumulator> totals(result.size(), {Combine::Sum, result.element()});
  int64_t pixels = countOf(conv.narrow.drop_back()), filters = conv.narrow.back(), next = 0;
  forEachIndex(conv.narrow, [&](ArrayRef<int64_t> index) {
    int64_t group = packed ? index.back() / conv.filters() : 0;
    int64_t source = group * (output.size() / conv.groups) +
                     inPanels(next++ / filters, index.back() - group * conv.filters(), pixels,
                              output.shape().back());
    conv.forEachTap(index, [&](int64_t offset, int64_t row) {
      totals[row * filters + index.back()].addProduct(input, offset, output, source);
    });
  });
  for (auto [offset, total] : llvm::enumerate(totals))
    total.store(result, static_cast<int64_t>(offset));
}

bool evaluateContraction(Operation *op, ArrayRef<Array> operands, Array &result) {
  const Array &a = operands.front(), &b = operands.back();
  bool known = true;
  TypeSwitch<Operation *>(op)
      .Case([&](MatMulOp) { matMul(a, b, b.rank() > 2, result); })
      .Case([&](PackedMatMulOp) { matMul(a, b, b.rank() > 3, result); })
      .Case([&](ConvOp op) {
        convolve({a.shape(), result.shape(), b.shape().drop_back(2), op.getStrides(),
                  op.getDilations(), op.getGroups()},
                 a, b, /*packed=*/false, result);
      })
      .Case([&](PackedConvOp op) {
        convolve({a.shape(), result.shape(), b.shape().drop_front(2).drop_back(2), op.getStrides(),
                  op.getDilations(), b.shape().front()},
                 a, b, /*packed=*/true, result);
      })
      .Case([&](ConvTransposeOp op) {
        convolveTransposed({result.shape(), a.shape(), b.shape().drop_back(2), op.getStrides(),
                            op.getDilations(), op.getGroups()},
                           a, b, result);
      })
      .Case([&](ConvFilterOp op) {
        correlate({a.shape(), b.shape(), result.shape().drop_back(2), op.getStrides(),
                   op.getDilations(), op.getGroups()},
                  a, b, /*packed=*/false, result);
      })
      .Case([&](PackedConvFilterOp op) {
        Ints output(b.shape().drop_front(2));
        output.back() = result.shape().back();
        correlate({a.shape(), output, result.shape().drop_back(2), op.getStrides(),
                   op.getDilations(), b.shape().front()},
                  a, b, /*packed=*/true, result);
      })
      .Default([&](Operation *) { known = false; });
  return known;
}

} // namespace doppio::evaluator
