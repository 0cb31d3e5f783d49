#include "ir/Error.h"
#include "ir/evaluator/Rules.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cstring>

using namespace mlir;
using namespace doppio::net;

namespace doppio::evaluator {

namespace {
/// Where the elements of a box lie in an array.
struct Placement {
  int64_t offset;
  Ints strides;
};
} // namespace

template <int64_t Bytes>
static void copyRun(char *to, int64_t toStride, const char *from, int64_t fromStride,
                    int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * toStride * Bytes, from + i * fromStride * Bytes, Bytes);
}

/// Packing weights spends its time here, so the longest axis gets a tight loop.
static void copyBox(Array &to, const Placement &target, const Array &from, const Placement &source,
                    ArrayRef<int64_t> box) {
  Ints outer(box);
  int64_t count = 1, toStride = 0, fromStride = 0, bytes = bytesOf(to.element());
  if (!box.empty()) {
    size_t axis = box.back() >= 16 ? box.size() - 1 : llvm::max_element(box) - box.begin();
    count = std::exchange(outer[axis], 1);
    toStride = target.strides[axis];
    fromStride = source.strides[axis];
  }
  auto *copy = bytes == 1   ? copyRun<1>
               : bytes == 2 ? copyRun<2>
               : bytes == 4 ? copyRun<4>
                            : copyRun<8>;
  forEachIndex(outer, [&](ArrayRef<int64_t> index) {
    copy(to.mutableData() + (target.offset + dot(index, target.strides)) * bytes, toStride,
         from.bytes().data() + (source.offset + dot(index, source.strides)) * bytes, fromStride,
         count);
  });
}

static Placement whole(const Array &array) { return {0, stridesOf(array.shape())}; }

static Placement strided(const Array &array, ArrayRef<int64_t> starts, ArrayRef<int64_t> steps) {
  Placement placement = whole(array);
  placement.offset = dot(starts, placement.strides);
  for (auto [stride, step] : llvm::zip(placement.strides, steps))
    stride *= step;
  return placement;
}

static void broadcast(const Array &input, Array &result) {
  Ints strides(result.rank() - input.rank(), 0);
  for (auto [size, stride] : llvm::zip(input.shape(), stridesOf(input.shape()))) {
    if (size != 1 && size != result.shape()[strides.size()])
      fail("{0} cannot be broadcast to {1}", specOf(input), specOf(result));
    strides.push_back(size == 1 ? 0 : stride);
  }
  copyBox(result, whole(result), input, {0, strides}, result.shape());
}

static void slice(SliceOp op, const Array &input, ArrayRef<int64_t> starts, Array &result) {
  for (auto [start, step, from, to] :
       llvm::zip(starts, op.getSteps(), input.shape(), result.shape()))
    if (start < 0 || start >= from || to - 1 > (step < 0 ? -start : from - 1 - start) / step)
      fail("a slice of {0} from {1} is out of bounds", specOf(input), toString(toShape(starts)));
  copyBox(result, whole(result), input, strided(input, starts, op.getSteps()), result.shape());
}

static void pad(PadOp op, const Array &input, const Array &fill, Ints starts, Array &result) {
  broadcast(fill, result);
  Ints firsts, box;
  for (auto [start, step, from, to] :
       llvm::zip(starts, op.getSteps(), input.shape(), result.shape())) {
    int64_t first = std::max<int64_t>(llvm::divideCeilSigned(-start, step), 0);
    int64_t end = std::min(llvm::divideCeilSigned(to - start, step), from);
    if (end <= first)
      return;
    firsts.push_back(first);
    box.push_back(end - first);
    start += first * step;
  }
  copyBox(result, strided(result, starts, op.getSteps()), input,
          strided(input, firsts, Ints(box.size(), 1)), box);
}

static void concat(int64_t axis, ArrayRef<Array> inputs, Array &result) {
  Placement target = whole(result);
  for (const Array &input : inputs) {
    copyBox(result, target, input, whole(input), input.shape());
    target.offset += input.shape()[axis] * target.strides[axis];
  }
}

static void gather(int64_t axis, const Array &input, const Array &indices, Array &result) {
  int64_t outer = countOf(input.shape().take_front(axis)), size = input.shape()[axis];
  int64_t row = countOf(input.shape().drop_front(axis + 1)) * bytesOf(input.element());
  for (int64_t a = 0; size > 0 && a < outer; ++a)
    for (int64_t i = 0; i < indices.size(); ++i)
      std::memcpy(result.mutableData() + (a * indices.size() + i) * row,
                  input.bytes().data() +
                      (a * size + std::clamp<int64_t>(indices.getInt(i), 0, size - 1)) * row,
                  row);
}

static void scatter(ScatterOp op, ArrayRef<Array> operands, Array &result) {
  const Array &indices = operands[1], &updates = operands[2];
  broadcast(operands[0], result);
  int64_t axis = op.getAxis(), size = result.shape()[axis];
  Ints box = {countOf(result.shape().take_front(axis)), indices.size(),
              countOf(result.shape().drop_front(axis + 1))};
  int64_t next = 0;
  forEachIndex(box, [&](ArrayRef<int64_t> index) {
    int64_t update = next++, position = indices.getInt(index[1]);
    if (position < 0 || position >= size)
      return;
    int64_t target = (index[0] * size + position) * box[2] + index[2];
    Accumulator combined(op.getCombine(), result.element());
    combined.add(result, target);
    combined.add(updates, update);
    combined.store(result, target);
  });
}

bool evaluateMovement(Operation *op, ArrayRef<Array> operands, const Bindings &bindings,
                      Array &result) {
  const Array &input = operands[0];
  auto startsOf = [&](auto op) { return bindings.valuesOf(op.getStarts().getSizes()); };
  bool known = true;
  TypeSwitch<Operation *>(op)
      .Case([&](TransposeOp op) {
        copyBox(result, whole(result), input,
                {0, permute(whole(input).strides, op.getPermutation())}, result.shape());
      })
      .Case([&](BroadcastOp) { broadcast(input, result); })
      .Case([&](SliceOp op) { slice(op, input, startsOf(op), result); })
      .Case([&](PadOp op) { pad(op, input, operands[1], startsOf(op), result); })
      .Case([&](ConcatOp op) { concat(op.getAxis(), operands, result); })
      .Case([&](GatherOp op) { gather(op.getAxis(), input, operands[1], result); })
      .Case([&](UnfoldOp op) {
        int64_t bytes = bytesOf(input.element());
        forEachWindowElement(op, input, result, [&](int64_t from, int64_t to) {
          std::memcpy(result.mutableData() + to * bytes, input.bytes().data() + from * bytes,
                      bytes);
        });
      })
      .Case([&](ScatterOp op) { scatter(op, operands, result); })
      .Default([&](Operation *) { known = false; });
  return known;
}

} // namespace doppio::evaluator
