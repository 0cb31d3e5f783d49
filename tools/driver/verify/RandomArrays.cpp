#include "tools/driver/verify/RandomArrays.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::verification {

/// The number that all elements of `value` are, if it plainly is one.
static std::optional<Size> uniformValue(Value value) {
  while (isa_and_nonnull<BroadcastOp, ReshapeOp, ConvertOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  if (product(shapeOf(value)) != 1)
    return std::nullopt;
  if (auto sizes = value.getDefiningOp<SizesOp>())
    return sizes.getValues().getSizes().front();
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return Array::from(constant.getValue()).getInt(0);
  return std::nullopt;
}

/// What `use` expects its elements to stay below.
static std::optional<Size> limitIn(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto gather = dyn_cast<GatherOp>(user); gather && &use == &gather.getIndicesMutable())
    return shapeOf(gather.getInput())[gather.getAxis()];
  if (auto scatter = dyn_cast<ScatterOp>(user); scatter && &use == &scatter.getIndicesMutable())
    return shapeOf(scatter.getInput())[scatter.getAxis()];
  if (auto compare = dyn_cast<CompareOp>(user); compare && compare.getPredicate() == Predicate::Lt)
    return uniformValue(compare.getRhs());
  return std::nullopt;
}

/// The least positive limit of any copy of the input's elements.
static std::optional<int64_t> limitOf(Value input, const Bindings &bindings) {
  std::optional<int64_t> least;
  SetVector<Value> copies;
  copies.insert(input);
  for (size_t i = 0; i < copies.size(); ++i)
    for (OpOperand &use : copies[i].getUses()) {
      Operation *user = use.getOwner();
      if (std::optional<Size> limit = limitIn(use)) {
        if (int64_t value = bindings.knows(*limit) ? bindings.valueOf(*limit) : 0; value > 0)
          least = std::min(least.value_or(value), value);
      } else if (isMovement(user) || isa<ConvertOp, SelectOp>(user)) {
        copies.insert(user->getResult(0));
      }
    }
  return least;
}

static void fillMask(Array &array, std::mt19937_64 &random) {
  int64_t length = array.rank() == 0 ? 1 : array.shape().back();
  for (int64_t start = 0; start < array.size(); start += length)
    for (int64_t kept = std::uniform_int_distribution((length + 1) / 2, length)(random);
         kept-- > 0;)
      array.setInt(start + kept, 1);
}

Array drawArray(Value input, StringRef name, const TensorSpec &spec, const Bindings &bindings,
                const Ranges &ranges, std::mt19937_64 &random) {
  Array array(spec.element, bindings.valuesOf(spec.shape));
  // As a float, an integer that the type cannot hold saturates.
  auto fill = [&](auto distribution) {
    for (int64_t i = 0; i < array.size(); ++i)
      array.setFloat(i, static_cast<double>(distribution(random)));
  };
  using Integers = std::uniform_int_distribution<int64_t>;
  if (name.contains_insensitive("mask"))
    fillMask(array, random);
  else if (isFloat(spec.element) && ranges.floatsArePositive)
    fill(std::uniform_real_distribution(0.05, 0.95));
  else if (isFloat(spec.element))
    fill(std::normal_distribution());
  else if (spec.element == Element::Bool)
    fill(Integers(0, 1));
  else if (std::optional<int64_t> limit = limitOf(input, bindings);
           limit && ranges.greatestInteger > 0)
    fill(Integers(0, *limit - 1));
  else if (bytesOf(spec.element) == 1 && !ranges.floatsArePositive)
    fill(isSigned(spec.element) ? Integers(INT8_MIN, INT8_MAX) : Integers(0, UINT8_MAX));
  else
    fill(Integers(ranges.leastInteger, ranges.greatestInteger));
  return array;
}

} // namespace doppio::verification
